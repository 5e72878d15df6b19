"""pnpm finds its store under the user's path, and what it writes there stays with the project."""

import pytest

PNPM = """store=$(sed -n 's/^store-dir=//p' ~/.config/pnpm/rc | tail -1)
[ "$store" = "$pnpm_config_store_dir" ] && echo "$store holds [$(ls "$store")]" && touch "$store/fetched"
"""


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
@pytest.mark.parametrize(
    ("npmrc", "name", "exists"),
    [
        ("", ".local/share/pnpm/store", True),
        ("", ".local/share/pnpm/store", False),
        ("store-dir=~/s\r\n", "s", True),
    ],
)
async def test_the_store_has_the_users_path_and_the_projects_content(project, confined, npmrc, name, exists):
    store = project.home / name
    project.write(project.home / ".npmrc", npmrc)
    if exists:
        project.write(store / "users")
    project.install("pnpm", PNPM)
    assert f"{store} holds []" in await confined("pnpm install")
    assert f"{store} holds [fetched]" in await confined("pnpm install")
    assert not (store / "fetched").exists()
