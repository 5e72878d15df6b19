"""Finding such files. One that cannot be read is named and skipped."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import UserError, describe
from ..settings.checking import read_small_file

MAX_FILES = 500


def markdown_files(folders: Iterable[Path], warnings: list[str]) -> Iterator[tuple[Path, bytes]]:
    """Collections are often sorted into subfolders, with a README that is none of them."""
    for folder in filter(Path.is_dir, folders):
        found = (path for pattern in ("*.md", "*/*.md", "*/*/*.md") for path in folder.glob(pattern))
        paths = sorted(path for path in found if path.name.lower() != "readme.md")
        if len(paths) > MAX_FILES:
            warnings.append(f"{folder} has more than {MAX_FILES} files. The rest are skipped.")
        for path in paths[:MAX_FILES]:
            try:
                if (content := read_small_file(path)) is not None:
                    yield path, content
            except (UserError, OSError) as error:
                warnings.append(f"Skipped a file. {describe(error)}")
