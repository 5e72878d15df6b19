"""The sandbox from which a host is reached."""

from pathlib import Path

from ..errors import ToolError
from ..gate.hosts import host_of, is_this_machine
from ..processes.sandbox.profile import Access, Profile
from ..session import Session

SPARE_S = 45  # Beyond a job's own limit, for starting its worker and its browser.


async def profile_for(url: str, session: Session, store: Path | None = None) -> Profile | None:
    """Where commands have no network, this machine means the private loopback that their servers are on."""
    access = Access(store=store, needs_network=not is_this_machine(host_of(url) or ""))
    profile = await session.sandbox.profile(access, session.settings, session.workspace)
    if profile is None and session.settings.sandbox == "require":
        raise ToolError("The setting sandbox is require, and no sandbox works on this machine.")
    return profile
