"""A Harbor environment that runs commands on this machine, with Harbor's own paths in a scratch folder."""

import asyncio
import os
import shutil
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

OWN = ("app", "installed-agent", "logs", "solution", "tests")


class LocalEnvironment(BaseEnvironment):
    capabilities = EnvironmentCapabilities()

    @staticmethod
    def type():
        return "local"

    def _validate_definition(self):
        pass

    def _local(self, path):
        return Path(os.environ["LOCAL_ROOT"], str(path).lstrip("/"))

    async def start(self, force_build):
        for name in (*OWN, "logs/agent", "logs/verifier", "logs/artifacts"):
            self._local(name).mkdir(parents=True, exist_ok=True)

    async def stop(self, delete):
        pass

    async def upload_file(self, source_path, target_path):
        shutil.copy(source_path, self._local(target_path))

    async def upload_dir(self, source_dir, target_dir):
        shutil.copytree(source_dir, self._local(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path, target_path):
        shutil.copy(self._local(source_path), target_path)

    async def download_dir(self, source_dir, target_dir):
        shutil.copytree(self._local(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(self, command, cwd=None, env=None, timeout_sec=None, user=None):
        theirs = [("--dev-bind-try", f"/{name}", f"/{name}") for name in os.listdir("/") if name not in OWN]
        mounts = [word for one in theirs + [("--bind", self._local(n), f"/{n}") for n in OWN] for word in one]
        process = await asyncio.create_subprocess_exec(
            *("bwrap", *mounts, "--chdir", cwd or "/app", "bash", "-c", command),
            env=os.environ | {"PYTHONPATH": ""} | (self._merge_env(env) or {}),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await process.communicate()
        return ExecResult(stdout=out.decode(), stderr=err.decode(), return_code=process.returncode)
