"""Compiling the workers' bytecode, from outside the sandbox.

Installers such as uv leave bytecode to the first import, and a confined worker cannot save any.
"""

import compileall
import importlib
import os

for module in (
    "files.read",
    "files.edit.job",
    "files.search.job",
    "files.search.suggest",
    "checkpoints.dispatch",
    "subagent",
    "media.videos",
    "web.fetch",
    "browser.visit",
):
    importlib.import_module(f"{__package__}.{module}")
compileall.compile_dir(os.path.dirname(__file__), quiet=2)
