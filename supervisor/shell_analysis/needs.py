"""Commands that are known to fail inside the sandbox, and what they lack there."""

from .call import Call
from .hazards import AS_ANOTHER_USER, PUBLISHING, is_dry_run
from .options import Forms, only_asks_for_help
from .script import Need

SSH_KEYS = Need("the user's SSH keys", (".ssh",))
_RIGHTS = Need("another user's rights")
_NEEDS = Forms(
    {
        Need("the user's credentials for a git remote", program="git"): ["git push"],
        SSH_KEYS: ["ssh|scp|sftp|ssh-add|ssh-copy-id|mosh"],
        _RIGHTS: [AS_ANOTHER_USER],
        Need("the user's GitHub login", (".config/gh",), "gh"): ["gh"],
        Need("the user's GitLab login", (".config/glab-cli",), "glab"): ["glab"],
        Need("the Docker socket", ("docker.sock",)): ["docker|docker-compose"],
        Need("Podman's socket or storage", ("podman.sock",)): ["podman|podman-compose"],
        Need("the user's cluster credentials", (".kube",)): [
            "kubectl|oc|k9s",
            "helm install|upgrade|uninstall|delete|rollback|list|ls|status|history|get|test",
        ],
        Need("the user's AWS credentials", (".aws",)): ["aws"],
        Need("the user's Google Cloud credentials", (".config/gcloud",)): ["gcloud|gsutil|bq"],
        Need("the user's Azure credentials", (".azure",)): ["az"],
        Need("the system's service manager"): ["systemctl|loginctl|launchctl|service|systemd-run|crontab"],
    }
)
_PUBLISHING = Forms({Need("the user's credentials for a package registry"): PUBLISHING})
_WORKS_OFFLINE = Forms(
    {True: ["kubectl kustomize", "kubectl version --client", "docker compose config|version"]}
)


def note_need(call: Call) -> None:
    if need := _NEEDS.lookup(call.program, call.args):
        asks_for_help = is_dry_run(call) if need is _RIGHTS else only_asks_for_help(call.args)
        if not asks_for_help and not _WORKS_OFFLINE.lookup(call.program, call.args):
            call.found.needs(need)
    elif (need := _PUBLISHING.lookup(call.program, call.args)) and not is_dry_run(call):
        call.found.needs(need)
