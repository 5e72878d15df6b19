"""The sandbox. A profile says what a worker may touch, and a back end has the kernel enforce it."""
