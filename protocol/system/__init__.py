"""Operating-system mechanisms that more than one kind of process needs. They decide nothing."""
