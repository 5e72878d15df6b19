"""The options that every subcommand shares. They may stand anywhere, which typer does not allow."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .errors import CommandLineError

NEEDS_A_TASK = (
    '--attempts goes with a task, as in: bosun run --attempts 3 "fix it". In a session, use /attempts.'
)


class SharedOption(NamedTuple):
    flag: str
    metavar: str | None  # None for a switch.
    help: str
    setting: str | None = None  # The setting that it overrides.
    convert: Callable[[str], Any] = str
    words: str = ""  # For a shell to complete.


def _at_least(minimum: int) -> Callable[[str], int]:
    def convert(word: str) -> int:
        if not word.isdecimal() or int(word) < minimum:
            raise ValueError(f"a whole number of at least {minimum:,}")
        return int(word)

    return convert


def _dollars(word: str) -> float:
    if not word.replace(".", "", 1).isdecimal():
        raise ValueError("an amount in dollars, such as 2.50")
    return float(word)


OPTIONS = (
    SharedOption(
        "--provider",
        "ID",
        "The provider for this run.",
        "provider",
        words="anthropic openai openrouter groq huggingface gemini deepseek bedrock vertex azure "
        "ollama llamacpp lmstudio custom",
    ),
    SharedOption("--model", "NAME", "The model for this run.", "model"),
    SharedOption("--base-url", "URL", "The address of the model's API.", "base_url"),
    SharedOption(
        "--context-tokens", "N", "The size of the context window.", "context_tokens", _at_least(1024)
    ),
    SharedOption(
        "--effort",
        "LEVEL",
        "Reasoning effort: off, low, medium, high, xhigh or max.",
        "reasoning_effort",
        words="off low medium high xhigh max",
    ),
    SharedOption("--agent", "NAME", "code, chat, pa, or the name of an agent file.", words="code chat pa"),
    SharedOption(
        "--permission-mode",
        "MODE",
        "ask, accept-edits, sandboxed, auto or readonly.",
        "permission",
        words="ask accept-edits sandboxed auto readonly",
    ),
    SharedOption("--sandbox", "MODE", "auto, require or off.", "sandbox", words="auto require off"),
    SharedOption(
        "--disposable",
        None,
        "For a throwaway container: no sandbox, and almost no permission prompts.",
        "disposable",
    ),
    SharedOption("--add-dir", "PATH", "Also work in this folder. May be repeated."),
    SharedOption(
        "--trust-project", "DIGEST", "Trust the project's settings for this run, if they have this digest."
    ),
    SharedOption("--trust-project-allow", "KEYS", "Also trust its base_url or permission setting."),
    SharedOption("--max-steps", "N", "The most model requests in one turn.", "max_steps", _at_least(1)),
    SharedOption("--max-budget-usd", "N", "Stop once this much is spent.", "max_budget_usd", _dollars),
    SharedOption("--token-budget", "N", "Stop once this many tokens are used.", "token_budget", _at_least(0)),
    SharedOption("--worktree", "NAME", "Work in .bosun/worktrees/NAME, on the branch bosun/NAME."),
    SharedOption(
        "--attempts", "N", "Try the task N times at once, and apply the best.", convert=_at_least(1)
    ),
    SharedOption("--verify", None, "Have a subagent verify the changes before a turn ends.", "verify"),
    SharedOption("--goal", "TEXT", "Keep working until a verifier confirms this condition."),
    SharedOption("--background", None, "Run the task in a background session, and print its id."),
    SharedOption("--output-schema", "FILE", "The answer must be JSON that fits this JSON Schema."),
    SharedOption(
        "--keep-background", None, "With --sandbox off: leave the task's servers running after the exit."
    ),
    SharedOption("--yes", None, "For plan and import: go ahead without asking (also: -y)."),
    SharedOption("--legacy-exit-codes", None, "Exit with 0 when a refusal, limit or check stops the run."),
    SharedOption("--plain", None, "Use a line-by-line interface, as for a screen reader."),
    SharedOption("--json", None, "Print events as JSON, one per line."),
    SharedOption("--debug", None, "Write a log, without secrets, to ~/.bosun/logs/."),
    SharedOption("--version", None, "Print the version (also: -V)."),
)
_BY_FLAG = {option.flag: option for option in OPTIONS}
_SHORT = {"-V": "--version", "-y": "--yes"}


class Options:
    def __init__(self, given: Sequence[tuple[SharedOption, Any]] = ()) -> None:
        self._given = given

    def values(self, flag: str) -> list[Any]:
        return [value for option, value in self._given if option is _BY_FLAG[flag]]

    def has(self, flag: str) -> bool:
        return bool(self.values(flag))

    def check_for(self, command: str, *, takes_a_task: bool) -> None:
        if self.has("--yes") and command not in ("plan", "import"):
            raise CommandLineError(
                "--yes goes with `bosun plan` and `bosun import` only. Did you mean --permission-mode auto?"
            )
        if self.has("--attempts") and command not in ("run", "continue", "resume"):
            raise CommandLineError(NEEDS_A_TASK)
        if self.has("--goal") and command not in ("", "run", "plan", "pa", "continue", "resume"):
            raise CommandLineError(
                f'--goal does not go with {command}. Try: bosun run --goal "all tests pass"'
            )
        if self.has("--goal") and self.has("--attempts"):
            raise CommandLineError(
                "--goal cannot go with --attempts. Run the attempts, then `bosun continue --goal`."
            )
        if not takes_a_task:
            self.require_none_for_a_task()
        if self.has("--output-schema") and self.has("--attempts"):
            raise CommandLineError(
                "--output-schema cannot go with --attempts, which gives a table and no answer."
            )
        if self.has("--background") and self.has("--keep-background"):
            raise CommandLineError(
                "--keep-background cannot go with --background, whose servers run until `bosun stop`."
            )
        if (
            self.has("--keep-background")
            and self.values("--sandbox")[-1:] != ["off"]
            and not self.has("--disposable")
        ):
            raise CommandLineError("--keep-background needs --sandbox off: a sandbox ends with bosun.")

    def require_none_for_a_task(self) -> None:
        if flag := next(filter(self.has, ("--output-schema", "--keep-background", "--background")), None):
            raise CommandLineError(f'{flag} goes with a task, as in: bosun run {flag} … "fix it"')

    def open_fields(self, **fields: Any) -> dict[str, Any]:
        """The fields of the request that opens a session."""
        overrides = {option.setting: value for option, value in self._given if option.setting}
        try:
            folder = os.getcwdb()
        except FileNotFoundError:
            raise CommandLineError("the current folder has been deleted. Change to another.") from None
        return {
            "folder": folder,
            "overrides": overrides,
            "added_folders": tuple(map(os.fsencode, self.values("--add-dir"))),
            "trust_digest": "".join(self.values("--trust-project")[-1:]) or None,
            "trust_keys": tuple(self.values("--trust-project-allow")),
            "worktree": "".join(self.values("--worktree")[-1:]) or None,
            "agent": "".join(self.values("--agent")[-1:]) or None,
            "debug": self.has("--debug"),
            **fields,
        }


def take_options(arguments: Sequence[str]) -> tuple[Options, list[str]]:
    """The shared options, and the other words. Whatever follows `--` is left alone."""
    given: list[tuple[SharedOption, Any]] = []
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        flag, equals, attached = _SHORT.get(word, word).partition("=")
        if word == "--" or rest == ["mcp", "add"]:  # A server's command line is its own.
            rest += [word, *words]
        elif (option := _BY_FLAG.get(flag)) is None:
            rest.append(word)
        elif option.metavar is None:
            if equals:
                raise CommandLineError(f"{flag} takes no value.")
            given.append((option, True))
        else:
            given.append((option, _converted(option, attached if equals else next(words, ""))))
    return Options(given), rest


def _converted(option: SharedOption, value: str) -> Any:
    if not value or value.startswith("--"):
        raise CommandLineError(f"{option.flag} needs a value: {option.flag} {option.metavar}")
    if option.setting and not value.isprintable():
        raise CommandLineError(f"{option.flag} needs printable text, not {value!r}.")
    try:
        return option.convert(value)
    except ValueError as needed:
        raise CommandLineError(f"{option.flag} needs {needed}, not {value!r}.") from None
