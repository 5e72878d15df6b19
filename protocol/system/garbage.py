"""Holding off the garbage collector while a process starts."""

import gc

_USUAL = gc.get_threshold()


def postpone_gc() -> None:
    """Imports make many objects and no garbage. The usual threshold would scan them over and over."""
    gc.set_threshold(100_000)


def resume_gc() -> None:
    """Each request to the model is left in a cycle with its whole body, so garbage must not wait for long."""
    if gc.get_threshold() != _USUAL:
        gc.freeze()
        gc.set_threshold(*_USUAL)
