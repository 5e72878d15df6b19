"""Finding a Chromium to drive over DevTools, and the command that opens the user's own browser."""

import glob
import os
import sys
from collections.abc import Mapping

from .environment import find_program

HOW_TO_INSTALL = (
    "Install one with `brew install --cask google-chrome`"
    if sys.platform == "darwin"
    else "Install one with `sudo apt install chromium` (on Ubuntu: `npx playwright install chromium`)"
) + ", or set BOSUN_CHROME to its path."

_NAMES = (
    "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge",
    "microsoft-edge-stable",
)  # fmt: skip
_PLACES = (
    "/opt/google/chrome/chrome",
    "/opt/microsoft/msedge/msedge",
    *(
        f"/Applications/{name}.app/Contents/MacOS/{name}"
        for name in ("Google Chrome", "Chromium", "Microsoft Edge")
    ),
)
_PLAYWRIGHT = ("chromium-*/chrome-linux*/chrome", "chromium-*/chrome-mac*/*.app/Contents/MacOS/*")


def find_browser(env: Mapping[str, str]) -> str | None:
    """One that BOSUN_CHROME names is given as it is, so that what is wrong with it can be said."""
    if named := env.get("BOSUN_CHROME"):
        return find_program(named, env) or os.path.expanduser(named)
    caches = [env.get("PLAYWRIGHT_BROWSERS_PATH"), "~/.cache/ms-playwright", "~/Library/Caches/ms-playwright"]
    patterns = (
        f"{glob.escape(os.path.expanduser(c))}/{p}" for c in filter(None, caches) for p in _PLAYWRIGHT
    )
    found = [
        *filter(None, (find_program(name, env) for name in _NAMES)),
        *_PLACES,
        *(path for pattern in patterns for path in sorted(glob.glob(pattern), reverse=True)),
    ]
    usable = [path for path in found if os.path.isabs(path) and os.access(path, os.X_OK)]
    # Ubuntu's chromium is a snap, which does not start in a sandbox.
    return min(usable, key=lambda path: path.startswith("/snap/") or path.endswith("-browser"), default=None)


def open_url_command(url: str, env: Mapping[str, str]) -> list[str] | None:
    """What shows a page in the user's own browser."""
    has_display = env.get("DISPLAY") or env.get("WAYLAND_DISPLAY")
    openers = ["open"] if sys.platform == "darwin" else ["wslview", *(["xdg-open"] if has_display else [])]
    for line in [*env.get("BROWSER", "").split(":"), *openers]:
        if (words := line.split()) and (program := find_program(words[0], env)):
            if "%s" not in line:
                words.append("%s")
            return [program, *(word.replace("%s", url) for word in words[1:])]
    return None
