"""The front end's own process: which signals stop it."""

import signal


def stop_signals() -> list[int]:
    """A hangup that was ignored on purpose, as by nohup, stays ignored."""
    hangup = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGINT, signal.SIGTERM, *hangup]
