import time


def until(condition, what="a condition", seconds=30, every=0.004):
    """Poll until the condition gives something true, and return that. A long wait polls less often."""
    began = time.monotonic()
    while True:
        if found := condition():
            return found
        if (waited := time.monotonic() - began) > seconds:
            raise AssertionError(f"waited {seconds} s for {what() if callable(what) else what}")
        time.sleep(max(every, min(waited / 20, 0.05)))
