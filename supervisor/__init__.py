"""The process that decides: the loop, the gate, the keys and the journal."""
