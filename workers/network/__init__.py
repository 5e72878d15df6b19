"""The network worker: it carries connections between a sandbox's network and the machine's."""
