import gc
import signal


def stop_signals() -> list[signal.Signals]:
    """A hangup that was ignored on purpose, as by nohup, stays ignored."""
    hangup = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hangup]


# MERGED Garbage collection, which waits while the program loads.

_USUAL = gc.get_threshold()


def postpone() -> None:
    """Imports make many objects and no garbage. The usual threshold would scan them over and over."""
    gc.set_threshold(100_000)


def resume() -> None:
    """Each request to the model is left in a cycle with its whole body, so garbage must not wait for long."""
    if gc.get_threshold() != _USUAL:
        gc.freeze()
        gc.set_threshold(*_USUAL)
