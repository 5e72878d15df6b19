"""The URLs that curl, wget, git and package managers are given."""

import re

from msgspec.structs import replace

from .arguments import UNKNOWN, shown
from .call import Call
from .needs import SSH_KEYS
from .options import Forms, parse_options

# Programs that take `host/path` for an address, with their options that take a value.
DOWNLOADERS = {
    "curl": "-A -b -c -C -d -D -e -E -F -H -K -m -o -P -Q -r -t -T -u -U -w -x -X -y -Y -z --cacert --cert "
    "--config --connect-timeout --connect-to --cookie --cookie-jar --data --data-ascii "
    "--data-binary --data-raw --data-urlencode --dump-header --form --header --json --key "
    "--limit-rate --max-redirs --max-time --noproxy --output --output-dir --proto --proxy --range "
    "--referer --request --resolve --retry --retry-delay --retry-max-time --unix-socket "
    "--upload-file --url --user --user-agent --write-out",
    "wget": "-a -A -D -e -i -l -o -O -P -R -t -T -U -w --directory-prefix --header --input-file --method "
    "--output-document --output-file --password --post-data --post-file --timeout --tries --user "
    "--user-agent",
    **dict.fromkeys(("http", "https", "xh"), "-a --auth -o --output --session"),
    "aria2c": "-d -o -x -s -i",
}
_ADDRESS_OPTIONS = {"curl": "--url -x --proxy"}
_TAKES_ONE_ADDRESS = ("http", "https", "xh")
_FETCHERS = Forms(
    {
        True: [
            "git clone|fetch|pull|push|ls-remote",
            "git submodule add",
            "pip|pip3|pipx install|download|wheel",
            "uv pip|tool install",
            "uv|poetry|pdm add",
            "npm|pnpm|yarn|bun install|i|add",
            "cargo install|add",
            "gem install",
        ]
    }
)
_URL = r"(?:git\+)?([a-zA-Z][a-zA-Z0-9]{0,15}://\S+)"
_SCP_STYLE = r"([\w.-]+@[\w.-]+|[\w-]+\.[\w.-]+):(?!//)(.*)"


def note_addresses(call: Call) -> None:
    if call.program in DOWNLOADERS:
        urls = _downloads(call)
    elif _FETCHERS.lookup(call.program, call.args):
        urls = [match[1] for argument in call.args if (match := re.search(_URL, argument))]
    else:
        return
    if call.program == "git":
        operands = parse_options(call.args[1:], "-b --branch -o --origin --depth -c").operands[:2]
        matches = (re.fullmatch(_SCP_STYLE, operand[:256]) for operand in operands)
        urls += [f"ssh://{match[1]}/{match[2]}" for match in matches if match][:1]
    for url in urls:
        if url.startswith("ssh://"):
            call.found.needs(replace(SSH_KEYS, program="git"))
        if not url.startswith("file:") and not url.partition("://")[2].startswith(UNKNOWN):
            call.found.urls[shown(url)] = None


def _downloads(call: Call) -> list[str]:
    options = parse_options(call.args, DOWNLOADERS[call.program])
    wanted = _ADDRESS_OPTIONS.get(call.program, "").split()
    words = options.operands + [value for name, value in options.given if name in wanted and value]
    if call.program in _TAKES_ONE_ADDRESS:
        words = [word for word in words if not word.isupper() or "://" in word][:1]
    return [word if "://" in word else "http://" + word for word in words if _is_address(word)]


def _is_address(word: str) -> bool:
    """A number or a path is more likely the value of an option that the table lacks."""
    return bool(word) and not word.startswith(("/", ".", "-", "@")) and not (word.isdigit() and len(word) < 7)
