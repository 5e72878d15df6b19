"""Whether a command of the user's, such as a hook, runs code that the model can edit.

The user wrote it, so it hides nothing, and its text will do. Their own scripts are read too.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from .analysis import inspect_command
from .script import Part

# They run the project's tests, recipes, plugins or dependencies, or a configuration that is a program.
_PROJECT_TOOL = re.compile(
    r"(npm|npx|pnpm|pnpx|yarn|bunx?|deno|jest|vitest|mocha|eslint|prettier|stylelint|playwright|tsx|ts-node"
    r"|turbo|nx|lint-staged|uv|poetry|pdm|hatch|pipenv|pixi|pip3?|pytest|py\.test|tox|nox|mypy|pylint|flake8"
    r"|coverage|pre-commit|prek|lefthook|g?make|cmake|ctest|ninja|meson|bazel|just|task|mise|direnv|cargo|go"
    r"|mvn|gradle|sbt|dotnet|swift|zig|mix|cabal|stack|dart|flutter|rake|bundle|rspec|rubocop|rails|composer"
    r"|phpunit|phpstan|php-cs-fixer|git (commit|push)|python[\d.]* (-\w+ )*-m(?! ?json\.tool)\S*)( |$)"
)
_INTERPRETER = re.compile(r"(ba|z|da)?sh|\.|source|python[\d.]*|node|ruby|perl|php|lua")
_INLINE_PYTHON = re.compile(r"python[\d.]*( -\w+)*( -(\w*c|m ?json\.tool)?( .*)?)?", re.DOTALL)
_UNKNOWN_SCRIPT = re.compile(rf"""(({_INTERPRETER.pattern}) )?["']?[$`]""")
# As in subprocess.run(["pytest", "-q"]) or execSync("npm test").
_STARTED = re.compile(
    r"""\b(?:run|call|Popen|check_\w+|system|exec\w*|spawn\w*)\(\s*\[?\s*f?["'`]([^"'`\n]+)"""
)
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|z|da)?sh\b")
_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".lua")
_DATA = (".log", ".jsonl", ".md", ".csv")
_SYSTEMS = ("/usr/", "/bin/", "/sbin/", "/nix/", "/opt/homebrew/")
_MAX_SCRIPTS, _MAX_SCRIPT_BYTES = 20, 2**17


class ProjectCode:
    def __init__(
        self, command: str, folder: Path, env: Mapping[str, str], is_editable: Callable[[Path], bool]
    ) -> None:
        self._folder, self._env, self._is_editable = folder, env, is_editable
        self.scripts: list[Path] = []  # Those that it runs and that the model cannot edit.
        self.has_inline_python = False  # That imports from the working directory first.
        self.found = [*self._in_command(command, is_top=True)]  # Names of programs and files.

    def _in_command(self, command: str, *, is_top: bool = False) -> Iterator[str]:
        for part in inspect_command(command, self._folder, self._env).parts:
            forms = [form for form in part.spellings if form.strip()]
            self.has_inline_python |= any(map(_INLINE_PYTHON.fullmatch, forms))
            yield from (tool[1] for form in forms if (tool := _PROJECT_TOOL.match(form)))
            files = self._files_of(part, [form.split()[0] for form in forms], is_top=is_top)
            for file in files:
                yield from self._in_file(file)
            # In a script, it is far more often a file beside that script.
            may_be_projects = is_top or "--show-toplevel" in command
            if may_be_projects and not files and forms and _UNKNOWN_SCRIPT.match(forms[-1]):
                yield part.text

    def _files_of(self, part: Part, programs: list[str], *, is_top: bool) -> list[Path]:
        takes_a_script = any("/" in one or _INTERPRETER.fullmatch(one) for one in programs)
        named = [one for one in part.named if takes_a_script and one not in part.destroys]
        named = [one for one in named if one.suffix not in _DATA]
        # One that is missing counts too: a background job could make it at any moment.
        files = [one for one in named if os.path.isfile(one) or (is_top and one.suffix in _SUFFIXES)]
        files += (self._folder / one for one in programs if one.startswith("./"))
        # Outside the sandbox, PATH has none of the project's folders, and an interpreter is found elsewhere.
        bare = (one for one in programs if "/" not in one and not _INTERPRETER.fullmatch(one))
        folders = (str(self._folder / one) for one in self._env.get("PATH", os.defpath).split(os.pathsep))
        path = os.pathsep.join(folders)
        return files + [Path(found) for one in bare if (found := shutil.which(one, path=path))]

    def _in_file(self, file: Path) -> Iterator[str]:
        if any(map(self._is_editable, (file, Path(os.path.realpath(file))))):
            yield file.name
        elif not (file in self.scripts or str(file).startswith(_SYSTEMS) or len(self.scripts) > _MAX_SCRIPTS):
            text = _text_of(file)
            is_shells = file.suffix in (".sh", ".bash", ".zsh") or _SHELL_SCRIPT.match(text)
            if is_shells or text.startswith("#!") or file.suffix in _SUFFIXES:
                self.scripts.append(file)
                for command in [text] if is_shells else _STARTED.findall(text):
                    yield from self._in_command(command)


def _text_of(file: Path) -> str:
    with contextlib.suppress(OSError), file.open("rb") as opened:
        return opened.read(_MAX_SCRIPT_BYTES).decode("utf-8-sig", "replace").replace("\0", "")
    return ""
