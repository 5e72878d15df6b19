"""List, store and delete secrets: `bosun secrets`."""

from collections.abc import Callable, Mapping

from ..secrets.store import MAX_SECRET_BYTES, SecretStore, check_name
from ..settings.layers import home_folder


def secret_names(env: Mapping[str, str]) -> list[str]:
    return SecretStore(home_folder(env)).names()


def save_secret(env: Mapping[str, str], name: str, read: Callable[[int], bytes]) -> None:
    """`read` is given the most bytes to take. A bad name is refused before the user types a value."""
    check_name(name)
    value = read(MAX_SECRET_BYTES + 1)
    SecretStore(home_folder(env)).set(name, value)


def delete_secret(env: Mapping[str, str], name: str) -> None:
    SecretStore(home_folder(env)).remove(name)
