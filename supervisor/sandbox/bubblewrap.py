"""The bubblewrap back end: mount, process and network namespaces for a worker."""

import os
from collections.abc import Iterator, Mapping

from ..processes.environment import find_program
from ..processes.profile import Backend, Launch, Mount, Profile, Right, UnavailableError, right_at

_OWNER_CAPABILITIES = ("CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER")
_APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"


def bubblewrap(env: Mapping[str, str], empty_file: str) -> Backend:
    if not (bwrap := find_program("bwrap", env)):
        raise UnavailableError("it is not installed")

    def launch(profile: Profile) -> Launch:
        way = profile.entrance
        return Launch((*way.argv, bwrap, *arguments(profile, empty_file), "--"), way.descriptors)

    return Backend("bubblewrap", launch, has_mounts=True)


def install_hint(env: Mapping[str, str]) -> str:
    if not find_program("bwrap", env):
        return "Install bubblewrap: `sudo apt install bubblewrap`, or the same with dnf or pacman."
    if os.path.exists(_APPARMOR_SWITCH):
        return (
            "On Ubuntu, let bubblewrap use user namespaces: install apparmor-profiles, then run "
            "`sudo apparmor_parser -r /usr/share/apparmor/extra-profiles/bwrap-userns-restrict`."
        )
    return (
        "bubblewrap needs user namespaces. Check `sysctl user.max_user_namespaces`; a container must be "
        "started with a seccomp profile that allows them."
    )


def arguments(profile: Profile, empty_file: str) -> list[str]:
    # Only as the first process of its own namespace does a worker take its whole tree with it when it dies.
    words = ["--unshare-pid", "--as-pid-1", "--unshare-ipc", "--cap-drop", "ALL"]
    if not profile.winds_down:
        words.append("--die-with-parent")
    if profile.is_sealed:
        words.append("--unshare-net")
    for capability in _OWNER_CAPABILITIES * profile.overrides_owners:
        words += ["--cap-add", capability]
    mounts = sorted([*profile.mounts, *_pins(profile)], key=lambda mount: mount.path)
    words += _mount(mounts.pop(0), empty_file) if mounts[0].path == "/" else ["--ro-bind", "/", "/"]
    words += ["--dev", "/dev", "--proc", "/proc", *(["--bind", profile.tmp, "/tmp"] if profile.tmp else [])]
    for mount in mounts:
        option, *paths = _mount(mount, empty_file)
        words += [option.removesuffix("-try") if mount.path == profile.required else option, *paths]
    for overlay in profile.overlays:
        words += ["--bind-try" if overlay.is_writable else "--ro-bind-try", overlay.source, overlay.path]
    for link, target in profile.links:
        words += ["--symlink", target, link]
    for mount in mounts:
        if mount.right == "none" and mount.is_folder:
            words += ["--remount-ro", mount.path]  # Last, since what is shown inside needs its mount point.
    return words


def _mount(mount: Mount, empty_file: str) -> list[str]:
    if mount.right == "none":
        # Not /dev/null: that cannot be opened here, and tools would stop where they now find no credentials.
        return ["--tmpfs", mount.path] if mount.is_folder else ["--ro-bind", empty_file, mount.path]
    # A path may have gone since it was planned, as a subagent's worktree does when that subagent ends.
    writable = "--dev-bind-try" if mount.path.startswith("/dev/") else "--bind-try"
    return [writable if mount.right == "write" else "--ro-bind-try", mount.path, mount.path]


def _pins(profile: Profile) -> Iterator[Mount]:
    """A mount point cannot be renamed. Otherwise a guarded path could be carried off in its folder."""
    rights: dict[str, Right] = {mount.path: mount.right for mount in profile.mounts}
    for mount in profile.mounts:
        folder = os.path.dirname(mount.path)
        while mount.right != "write" and folder not in rights and right_at(folder, rights) == "write":
            rights[folder] = "write"
            yield Mount(folder, "write", is_folder=True, inode=0)
            folder = os.path.dirname(folder)
