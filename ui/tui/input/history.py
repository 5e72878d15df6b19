"""Input history: step back through earlier messages."""


class InputHistory:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._trail: list[str] = []  # The draft, then each line that has been stepped to.

    def add(self, line: str) -> None:
        self.lines.append(line)

    def older(self, shown: str) -> str | None:
        """Only lines that begin as the draft did."""
        if shown not in self._trail[-1:]:
            self._trail = [shown]
        fitting = (
            line
            for line in self.newest_first()
            if line.startswith(self._trail[0]) and line not in self._trail
        )
        if (line := next(fitting, None)) is not None:
            self._trail.append(line)
        return line

    def newer(self, shown: str) -> str | None:
        """Past the newest line comes the draft again."""
        if len(self._trail) < 2 or shown != self._trail[-1]:
            return None
        self._trail.pop()
        return self._trail[-1]

    def newest_first(self) -> list[str]:
        return [line for line in dict.fromkeys(reversed(self.lines)) if line]
