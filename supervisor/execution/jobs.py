"""What an agent can wait for: a command in the background, or a subagent there."""

import msgspec
import trio


class Job(msgspec.Struct, kw_only=True):
    name: str
    ended: trio.Event = msgspec.field(default_factory=trio.Event)
    is_awaited: bool = False  # The model has been promised its result, unlike that of a server.
    wakes: bool = False  # Its end starts a turn, if the agent is idle.
    has_failed: bool = False
    ports: list[int] = msgspec.field(default_factory=list)  # Where it was found to listen.

    @property
    def has_time_limit(self) -> bool:
        raise NotImplementedError

    def listens_on(self) -> set[int]:
        return set()

    def report(self) -> str:
        """For a call that has waited for it."""
        raise NotImplementedError

    def last_words(self) -> str:
        """For a note, once it has ended."""
        raise NotImplementedError


class SubagentJob(Job):
    @property
    def shares_files(self) -> bool:
        """Whether it may write in its parent's folder."""
        raise NotImplementedError

    def tell(self, text: str) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError
