import pytest

TOOLS = {
    "pytest (any launcher)": "pytest · uv run python3 -m pytest · pdm run python -m pytest · "
    "python -m pytest a.py · .venv/bin/python3.12 -m pytest · uv run python -m pytest · "
    "./.venv/bin/pytest -q 2>&1 · PYTHONPATH=src timeout 60 poetry run pytest",
    "vitest (any launcher)": "npx vitest run · pnpm exec vitest · node_modules/.bin/vitest",
    "npm test": "CI=true npm test · time npm test",
    "pip install (any launcher)": "python3 -m pip install x · .venv/bin/pip install x",
    "source .venv/bin/activate": ". ./.venv/bin/activate",
    None: "python -m timeit x · python -m pdb · python -c pytest · npx cowsay · npx -p evil vitest · "
    "python -m venv --clear src · PYTHONPATH=. aws s3 ls · node_modules/.bin/pytest · .venv/bin/jest · "
    "npx pytest · python -m jest · npm exec tsc --package=x · "
    "uv run --with x pytest · uv run make · evil/python -m pytest · .venv/bin/make · LD_PRELOAD=x pytest · "
    "PYTHONPATH=/x pytest · CI=1 npm exec x · CI=1 rm x · CI=1 git checkout x · timeout 9 sort -o x · "
    "timeout 9 sh x · CI=1 npm publish · source x.sh · node --test --import x · python -m $x · sudo pytest",
}
READS = "python -V · python3.11 --version · node -v · pip show a b · pip3 list"
CHANGES = (
    ".venv/bin/pip list · pip list --outdated · pip list --log x · pip --python x list · npm run x · "
    "npm ls · python -v · cargo --version · pip show $x · git config core.hooksPath"
)


@pytest.mark.parametrize(
    ("command", "tool"), [(one, key) for key in TOOLS for one in TOOLS[key].split(" · ")]
)
def test_a_tool_is_known_however_it_is_started(bench, command, tool):
    assert bench.any(command, "tool") == tool


@pytest.mark.parametrize("command", [*READS.split(" · "), *CHANGES.split(" · ")])
def test_versions_and_listings_only_read(bench, command):
    assert bench.inspect(command).only_reads == (command in READS.split(" · "))
