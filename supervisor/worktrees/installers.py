"""The commands that install what a lock file names."""

from typing import NamedTuple


class Installers(NamedTuple):
    folder: str  # Beside the lock file. They fill it.
    fresh: str  # For the user.
    update: str  # It changes no tracked file, and keeps optional packages that the user has installed.


INSTALLERS = {
    "uv.lock": Installers(".venv", "uv sync", "uv sync --frozen --inexact"),
    "poetry.lock": Installers(".venv", "poetry install", "poetry install"),
    "Pipfile.lock": Installers(".venv", "pipenv sync", "pipenv sync"),
    "requirements.txt": Installers(
        ".venv",
        "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt",
        ".venv/bin/pip install -r requirements.txt",
    ),
    "pixi.lock": Installers(".pixi", "pixi install", "pixi install --frozen"),
    "pnpm-lock.yaml": Installers("node_modules", "pnpm install", "pnpm install --frozen-lockfile"),
    "package-lock.json": Installers("node_modules", "npm ci", "npm install --no-save"),
    "yarn.lock": Installers("node_modules", "yarn install", "yarn install --frozen-lockfile"),
    "bun.lock": Installers("node_modules", "bun install", "bun install --frozen-lockfile"),
    "composer.lock": Installers("vendor", "composer install", "composer install"),
    "Gemfile.lock": Installers("vendor", "bundle install", "bundle install"),
}
