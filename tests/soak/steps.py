"""The work that the model does. A step can be repeated however far it got, and its proof then stays true."""

from dataclasses import dataclass

from support.model import Turn, calls, delegates, runs, says, writes
from support.project import KEY

VERSIONS = [f"{letter * 99}\n" * 2000 for letter in "ab"]
_ESCAPING = "setsid sleep 900 & (trap '' TERM HUP; exec sleep 900) &"


@dataclass(frozen=True)
class Step:
    name: str
    turn: Turn
    proof: str = ""  # A command that succeeds in the workspace once the step is done.
    reports_later: bool = False


def _command(name, command, proof=""):
    return Step(name, runs(command), proof)


def _committing(name):
    return f"echo {name} > {name} && git add {name} && git commit -qa --allow-empty -m {name}"


def _on_a_branch(name):
    return f"git log --branches='bosun/*' --oneline -- {name} | grep -q ."


FILES = [
    _command("sed", "env && echo one >> log && sed -i s/Hello/Bye/ README.md", "grep -q Bye README.md"),
    Step(
        "replace",
        calls("edit_file", path="big", old_string="a" * 99, new_string="b" * 99, replace_all=True),
        "grep -q b big",
    ),
    _command("leave", f"{_ESCAPING} echo left"),
    _command(
        "remove",
        "rm -rf src && mkdir -p new/deep && ln -sf ../README.md new/link && chmod +x README.md",
        "test ! -e src -a -x new/link",
    ),
    Step("serve", calls("start_server", name="server", command="echo up; sleep 900")),
    Step(
        "edit",
        calls("edit_file", path="notes", old_string="one", new_string="two")
        + calls("grep_files", pattern="two"),
        "grep -q two notes",
    ),
    Step("read", says(f"The key is {KEY}.") + calls("read_file", path="notes")),
    Step("write", writes("made/file", "x"), "test -s made/file"),
]
MCP = Step("add", calls("mcp__own__add", a=1, b=2))

GIT = [
    _command("commit", _committing("one"), "git cat-file -e main:one"),
    _command("branch", f"git checkout -qB topic && {_committing('two')}", "git cat-file -e topic:two"),
    _command("return", "git checkout -qf main"),
    _command(
        "merge",
        "git reset -q --hard && rm -f two && git merge -q --no-ff -m three topic",
        "git cat-file -e main:two",
    ),
    _command("tag", "git tag -f v1", "git rev-parse v1"),
    _command("stash", "echo more >> README.md && git stash -q", "git rev-parse refs/stash"),
    _command("pack", "git pack-refs --all && git repack -adq"),
    _command("unstage", "git rm -qf --cached --ignore-unmatch notes", "! git ls-files --error-unmatch notes"),
]

_SERVING = '"$PYTHON" -Sm http.server --bind 127.0.0.1 "$PORT"'
NETWORK = [
    _command("fetch", 'curl -fsS "http://$SITE/big" -o fetched', "cmp big fetched"),
    _command("many", 'curl -fsS -Z "http://$SITE/big?[1-6]" -o "part#1"', "cmp big part1 && cmp big part6"),
    _command("by-name", 'curl -fsS "http://localhost:${SITE#*:}/big" -o named', "cmp big named"),
    Step("serve", calls("start_server", name="server", command=_SERVING)),
    _command("slowly", 'curl -fsS --limit-rate 1M "http://$SITE/big" -o slow', "cmp big slow"),
    _command("post", 'curl -fsS --data-binary @notes "http://$SITE/big" -o posted', "cmp big posted"),
    _command("again", 'curl -fsS "http://$SITE/big" -o again', "cmp big again"),
    _command("denied", "sh forbidden.sh"),
]

OVERLAYS = [
    _command("install", "mkdir -p node_modules/new && echo new > node_modules/new/index.js"),
    _command("commit", _committing("one"), "git cat-file -e HEAD:one"),
    _command("upgrade", "echo 2 > node_modules/pad/version && rm -f node_modules/pad/index.js"),
    Step("write", writes("made/file", "x"), "test -s made/file"),
    Step("isolate", delegates("errand a", isolate=True), _on_a_branch("by-a")),
    _command("leave", f"{_ESCAPING} echo left"),
    _command("use", "cp node_modules/new/index.js used", "grep -q new used"),
    _command("list", "ls node_modules/pad > listed", 'test "$(cat listed)" = version'),
]

HELPERS = [
    Step("delegate", delegates("errand a"), "grep -q more by-a"),
    Step(
        "isolate",
        delegates("errand b", "errand c", isolate=True),
        f"{_on_a_branch('by-b')} && {_on_a_branch('by-c')}",
    ),
    Step("wait", delegates("errand d", background=True) + calls("wait"), "grep -q more by-d"),
    Step("go-on", delegates("errand e", background=True), "grep -q more by-e", reports_later=True),
]

LANDING = [
    _command("work", "echo Theirs. > README.md && rm -r src && mkdir out && echo x > out/report && touch one")
]

# By some words of a helper's task.
ERRANDS = {
    **{
        f"errand {one}": [_command("begin", f"echo x >> by-{one}"), _command("end", f"echo more >> by-{one}")]
        for one in "abcde"
    },
    "merge conflicts": [_command("resolve", "echo Both. > README.md")],
    "checks": [_command("mend", "echo Both. > README.md")],
}
