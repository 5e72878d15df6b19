"""The shell worker: owns one tree of processes at a time, and relays what it prints."""
