import time


def until(condition, what="a condition", seconds=30, every=0.004):
    """Poll until the condition gives something true, and return that."""
    give_up = time.monotonic() + seconds
    while True:
        if found := condition():
            return found
        if time.monotonic() > give_up:
            raise AssertionError(f"waited {seconds} s for {what() if callable(what) else what}")
        time.sleep(every)
