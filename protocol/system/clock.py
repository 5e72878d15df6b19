"""A trio clock that stands still while the process is suspended.

After Ctrl+Z, or on a machine that has slept, every deadline would pass before the answers that came in
meanwhile were read.
"""

import math
import time

import trio

_LONGEST_SLEEP_S = 1.0  # A pause is only noticed if it outlasts the sleep that it falls in.
_LATENESS_S = 0.5  # More than a busy machine explains.


class AwakeClock(trio.abc.Clock):
    def start_clock(self) -> None:
        self._now = self._last_read = time.monotonic()
        self._expected_by = math.inf

    def current_time(self) -> float:
        real = time.monotonic()
        if real <= self._expected_by:
            self._now += real - self._last_read
        self._last_read, self._expected_by = real, real + _LATENESS_S
        return self._now

    def deadline_to_sleep_time(self, deadline: float) -> float:
        left_s = deadline - self.current_time()
        sleep_s = left_s if left_s == math.inf else min(left_s, _LONGEST_SLEEP_S)
        self._expected_by += max(sleep_s, 0)
        return sleep_s
