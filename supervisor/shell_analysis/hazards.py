"""Dangerous commands, which do harm outside the workspace or beyond undo, whatever their paths are."""

from .call import Call
from .options import Forms, only_asks_for_help, parse_options

AS_ANOTHER_USER = "sudo|sudoedit|su|doas|run0|pkexec|runuser"
PUBLISHING = (
    "npm|pnpm|yarn|bun publish|unpublish|deprecate",
    "yarn npm publish",
    "cargo publish|yank",
    "uv|poetry|hatch|pdm|flit publish",
    "twine upload",
    "gem push|yank",
    "mvn deploy",
    "dotnet nuget push",
    "docker|podman|helm push",
)

_REWRITES_A_REMOTE = "overwrites or deletes history on a remote"
_PUBLISHES = "publishes or withdraws a package"
_CHANGES_INFRASTRUCTURE = "changes or destroys infrastructure"
_DELETES_ON_A_HOST = "deletes something on a code host"
_BEYOND_THIS_MACHINE = (_REWRITES_A_REMOTE, _PUBLISHES, _CHANGES_INFRASTRUCTURE, _DELETES_ON_A_HOST)
_KILLS_EVERYTHING = "signals every process of the user"
_HAZARDS = Forms(
    {
        "runs as another user": [AS_ANOTHER_USER],
        "formats or repartitions a disk": [
            "mkfs|mke2fs|mkswap|fdisk|sfdisk|cfdisk|gdisk|sgdisk|parted|wipefs|blkdiscard|lvremove|vgremove",
            "cryptsetup luksFormat|erase|luksErase",
            "diskutil erase*|partitionDisk|zeroDisk",
            "zfs|zpool destroy",
        ],
        "shuts down or restarts the machine": [
            "shutdown|reboot|halt|poweroff",
            "init|telinit 0|6",
            "systemctl reboot|poweroff|halt|suspend|hibernate|kexec|rescue|emergency",
        ],
        "stops or disables a service": [
            "systemctl stop|restart|disable|mask|kill|isolate",
            "service * stop|restart",
            "launchctl bootout|unload|remove|disable",
        ],
        "changes the machine's accounts or firewall": [
            "userdel|deluser|groupdel|usermod|passwd|chpasswd",
            "iptables|ip6tables -F --flush",
            "nft flush",
            "ufw disable|reset",
        ],
        "replaces or deletes the user's scheduled jobs": ["crontab -r"],
        _KILLS_EVERYTHING: ["killall5"],
        _REWRITES_A_REMOTE: ["git push -f --force --force-with-lease -d --delete --mirror --prune"],
        "destroys git history that undo cannot bring back": [
            "git reflog expire|delete|drop",
            "git gc --prune",
            "git prune|filter-branch|filter-repo",
            "git stash drop|clear",
        ],
        "deletes ignored files, which undo cannot bring back": ["git clean -x -X"],
        _PUBLISHES: PUBLISHING,
        _CHANGES_INFRASTRUCTURE: [
            "terraform|tofu|terragrunt|pulumi|cdk destroy",
            "terraform|tofu|terragrunt apply",
            "pulumi up",
            "kubectl|oc delete|drain",
            "helm uninstall|delete",
            "aws s3 rm|rb",
            "aws s3 sync --delete",
            "aws * delete-*|terminate-*",
            "gcloud|az * delete",
            "gcloud|az * * delete",
            "gcloud|az * * * delete",
            "gsutil rm|rb",
        ],
        "deletes containers' data": [
            "docker|podman system|volume prune|reset",
            "docker|podman volume rm|remove",
            "docker|podman compose down -v --volumes",
            "docker-compose down -v --volumes",
        ],
        _DELETES_ON_A_HOST: ["gh|glab repo|release|issue|secret|gist delete"],
        "drops a database": ["dropdb", "mysqladmin drop", "redis-cli flushall|flushdb|FLUSHALL|FLUSHDB"],
    }
)
_DRY_RUNS = Forms({True: ["git push|clean|prune -n", "fdisk|sfdisk|parted -l --list"]})


def note_hazard(call: Call) -> None:
    program = "mkfs" if call.program.startswith("mkfs.") else call.program
    harm = _HAZARDS.lookup(program, call.args) or _by_operand(call)
    if harm and not is_dry_run(call):
        call.found.mark_hazard(harm, reaches_beyond=harm in _BEYOND_THIS_MACHINE)


def is_dry_run(call: Call) -> bool:
    if call.program in AS_ANOTHER_USER.split("|"):  # The other arguments are those of the command inside.
        return len(call.args) == 1 and call.args[0] in ("--help", "--version", "-V")
    is_dry = any(
        each in ("--dry-run", "--dry-run=client", "--dry-run=server", "--dryrun") for each in call.args
    )
    if "--no-dry-run" in call.args:
        return False
    return is_dry or only_asks_for_help(call.args) or bool(_DRY_RUNS.lookup(call.program, _flags_of(call)))


def _flags_of(call: Call) -> list[str]:
    """The arguments without the values of git's options: the `n` of `-enode_modules` is no option."""
    return [argument for argument in call.args if not argument.startswith(("-e", "-o"))]


def _by_operand(call: Call) -> str | None:
    if call.program == "kill" and "-1" in call.args[1:]:
        return _KILLS_EVERYTHING
    if call.program == "crontab" and parse_options(call.args, "-u").operands:
        return _HAZARDS.lookup("crontab", ["-r"])
    if call.program == "git" and call.args[:1] == ["push"]:
        refspecs = parse_options(call.args[1:], "-o --push-option").operands
        if any(len(refspec) > 1 and refspec.startswith(("+", ":")) for refspec in refspecs):
            return _REWRITES_A_REMOTE
    return None
