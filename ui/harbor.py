# pyright: reportMissingImports=false
"""bosun as an installed agent of Harbor: `--agent bosun.ui.harbor:Bosun`. It needs the `harbor` extra.

This runs on the host. bosun is in no registry, so the host's own copy is what goes into each environment.
"""

import importlib.metadata
import json
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.options import Cli, InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

from ..protocol import __version__
from ..supervisor.admin.providers import provider_for, provider_variables
from ..supervisor.admin.sessions import latest_trajectory

_PLACE = "/installed-agent/bosun"
_INSTALL = f"""
export PATH="$PATH:{_PLACE}/uv" UV_PYTHON_INSTALL_DIR={_PLACE}/python && cd {_PLACE} &&
{{ command -v uv || curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL={_PLACE}/uv sh; }} &&
uv venv --quiet --python '>=3.11' venv && uv pip install --quiet --compile-bytecode --python venv ./source &&
mkdir -p home && chmod -R a+rX . && chmod a+rwx home
"""
_BOSUN = f'"$(command -v {_PLACE}/venv/bin/bosun || echo bosun)"'  # With skip_install, the image's own.
# The environment is the sandbox, and a task is judged by its tests, also when bosun has stopped short.
_FLAGS = "--json --disposable --legacy-exit-codes"
# Harbor has LiteLLM's names.
_OTHER_NAMES = {"google": "gemini", "amazon-bedrock": "bedrock", "vertex_ai": "vertex", "azure_ai": "azure"}
_OTHER_VARIABLES = {
    "ANTHROPIC_VERTEX_PROJECT_ID": ("VERTEXAI_PROJECT",),
    "CLOUD_ML_REGION": ("VERTEXAI_LOCATION",),
    "AWS_REGION": ("AWS_REGION_NAME",),
}


class BosunOptions(InstalledAgentOptions):
    reasoning_effort: Annotated[
        Literal["off", "low", "medium", "high", "xhigh", "max"] | None, Cli("--effort")
    ] = None
    max_steps: Annotated[int | None, Cli("--max-steps")] = None
    max_budget_usd: Annotated[float | None, Cli("--max-budget-usd")] = None


class Bosun(BaseInstalledAgent):
    capabilities = AgentCapabilities(
        atif=True,
        base_url=True,
        mcp_servers=True,
        native_config=True,
        reasoning_effort=True,
        resume=True,
        skills=True,
    )
    MODEL_CONNECTION = ModelConnectionSpec(base_url_destination_names={"default": None})
    options_model = BosunOptions

    @staticmethod
    def name() -> str:
        return "bosun"

    def get_version_command(self) -> str:
        return f"{_BOSUN} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        if self.version() not in (None, __version__):
            raise ValueError(
                f"The host has bosun {__version__}. Install the one that you want beside Harbor."
            )
        if (await environment.exec(command="command -v uv", user="root")).return_code:
            await self.ensure_system_dependencies(environment, ("curl", "ca_certificates"))
        await self.exec_as_root(environment, f"mkdir -p {_PLACE}/source")
        with tempfile.TemporaryDirectory(prefix="bosun-") as folder:
            _copy_source(Path(folder))
            await environment.upload_dir(folder, f"{_PLACE}/source")
        await self.exec_as_root(environment, _INSTALL.strip())

    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        home, logs = f"{_PLACE}/home", shlex.quote(str(self.environment_logs_dir))
        await self.exec_as_root(environment, f"mkdir -p {home} && chmod a+rwx {home}")
        for name, content in (("settings.json", json.dumps(self._settings())), ("task", instruction)):
            await self._upload_config_text(
                environment, content=content, remote_path=f"{home}/{name}", filename=name
            )
        # The journal is among the logs as it grows, so a run that times out has a trajectory too.
        await self.exec_as_agent(
            environment,
            f"mkdir -p {logs}/sessions && ln -sfn {logs}/sessions {home}/sessions && "
            f"{_BOSUN} {'continue' if self._resume else 'run'} {_FLAGS} {self.build_cli_flags()} "
            f"<{home}/task | tee -a {logs}/bosun.jsonl",
            env={"BOSUN_HOME": home, **self._model_variables(), **self.mcp_header_env.env},
        )

    def populate_context_post_run(self, context: AgentContext) -> None:
        if not (trajectory := latest_trajectory(self.logs_dir)):
            return
        (self.logs_dir / "trajectory.json").write_text(trajectory, "utf-8")
        totals = json.loads(trajectory)["final_metrics"]
        context.n_input_tokens = totals["total_prompt_tokens"]
        context.n_cache_tokens = totals["total_cached_tokens"]
        context.n_output_tokens = totals["total_completion_tokens"]
        context.cost_usd = totals["total_cost_usd"]

    def _model_variables(self) -> dict[str, str]:
        named, _, model = (self.model_name or "").partition("/")
        connection, provider = self.model_connection, _OTHER_NAMES.get(named, named)
        if not model or not (served_by := provider_for(provider, connection.execution_base_url)):
            raise ValueError("--model must be provider/model. A provider that bosun lacks needs --base-url.")
        key_variable, others = provider_variables(served_by)
        variables = {
            **{name: self._get_env(name, *_OTHER_VARIABLES.get(name, ())) for name in others},
            "BOSUN_PROVIDER": served_by,
            "BOSUN_MODEL": model,
            "BOSUN_BASE_URL": connection.execution_base_url,
        }
        if connection.api_key and served_by != "vertex":  # There Harbor gives the project for a key.
            variables = {
                name: value for name, value in variables.items() if not name.endswith(("_KEY", "_TOKEN"))
            }
            variables[key_variable] = connection.api_key
        return {name: value for name, value in variables.items() if name and value}

    def _settings(self) -> dict[str, Any]:
        given = self.config_source
        settings = json.loads(given.read_bytes()) if isinstance(given, Path) else given or {}
        for server in self.mcp_servers:
            fields = server.model_dump(include={"command", "args", "url"}, exclude_none=True)
            variables = self.mcp_header_env.refs.get(server.name, {})
            fields["headers"] = {header: f"${{{name}}}" for header, name in variables.items()}
            settings.setdefault("mcp_servers", {})[server.name] = {"type": server.transport, **fields}
        if self.skills_dir:
            settings.setdefault("skill_dirs", []).append(str(self.skills_dir))
        return settings


def _copy_source(folder: Path) -> None:
    for name in ("protocol", "supervisor", "ui", "workers"):
        source = Path(__file__).parents[1] / name
        shutil.copytree(source, folder / "bosun" / name, ignore=shutil.ignore_patterns("__pycache__"))
    needs = [one for one in importlib.metadata.requires("bosun") or () if "extra ==" not in one]
    (folder / "pyproject.toml").write_text(
        f'[project]\nname = "bosun"\nversion = "{__version__}"\ndependencies = {json.dumps(needs)}\n'
        'scripts.bosun = "bosun.ui.cli.entry:main"\n'
        '[tool.setuptools]\npackages.find.include = ["bosun*"]\npackage-data."*" = ["*"]\n'
    )
