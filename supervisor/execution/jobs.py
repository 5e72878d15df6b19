"""What an agent can wait for: a command in the background, a subagent there, or a group of those."""

import msgspec
import trio


class Job(msgspec.Struct, kw_only=True, eq=False):
    name: str
    ended: trio.Event = msgspec.field(default_factory=trio.Event)
    is_awaited: bool = False  # The model has been promised its result, unlike that of a server.
    wakes: bool = False  # Its end starts a turn, if the agent is idle.
    is_silenced: bool = False  # The last turn was cut short, so for now it wakes nobody.
    has_failed: bool = False
    breakdown: str = ""  # The fault that cut it short, if that was none of its own.
    ports: list[int] = msgspec.field(default_factory=list)  # Where it was found to listen.

    @property
    def will_wake(self) -> bool:
        return self.wakes and not self.is_silenced

    @property
    def has_time_limit(self) -> bool:
        raise NotImplementedError

    def listens_on(self) -> set[int]:
        return set()

    def report(self) -> str:
        """For a call that has waited for it."""
        raise NotImplementedError

    def last_words(self) -> str:
        """For a note, once it has ended. Without any, there is no note."""
        raise NotImplementedError


class SubagentJob(Job, kw_only=True):
    owes_result: bool = False  # No call waits for it, and unlike a teammate it ends by itself.
    group: str = ""  # The job that reports for it while it runs.

    @property
    def shares_files(self) -> bool:
        """Whether it may write in its parent's folder."""
        raise NotImplementedError

    def tell(self, text: str, *, is_from_user: bool) -> str:
        """Gives what the sender should know."""
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError
