"""Which environment variables hold secrets, and scrubbing them from the process's environment."""

import ctypes
import os
import re

from . import prctl

# Matched against the name in capitals, with its words joined by underscores.
_SECRET_NAME = (
    r"SECRET(?!AR)|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|WEBHOOK|TOKEN(_|$)|(API|ACCESS|PRIVATE)_?KEYS?(_|$)"
    r"|(^|_)(KEY|PASS|PAT|AUTH|AUTHORIZATION|BEARER|JWT|CREDS|COOKIE|SALT)(_?\d+)?$|_PWD?$|_HOOK_URL$"
    r"|^(SSHPASS|BW_SESSION|OP_SESSION_\w+|DOCKER_AUTH_CONFIG)$"
)
# These say where a secret is, or how it is used.
_ABOUT_A_SECRET = (
    r"_(FILE|PATH|DIR|DIRECTORY|HOME|SOCK|SOCKET|HOST|PORT|ENDPOINT|NAME|USER|USERNAME|TYPE|ARN|REGION"
    r"|HELPER|PROVIDER|BACKEND|STORE|COMMAND|CMD|ALGORITHM|LENGTH|LIMIT|COUNT|TTL|TIMEOUT|LIFETIME"
    r"|EXPIRY|EXPIRES|EXPIRES_IN|EXPIRATION|SECONDS|MINUTES|HOURS|DAYS|ENABLED|REQUIRED)$"
    r"|(TOKEN|RESET)_UR[LI]$|(PUBLIC|PUBLISHABLE)_KEY$|^GIT_CONFIG_KEY_\d+$|^XDG_"
)
_OTHER_KEY_VARIABLES = frozenset({
    "HF_TOKEN", "ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK", "AZURE_OPENAI_AD_TOKEN",
    "CLOUDSDK_AUTH_ACCESS_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS",
})  # fmt: skip
_SWITCHES = frozenset({"", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null"})


def is_key_variable(name: str) -> bool:
    """Whether it may hold a provider's API key. Not even the user's own `!command` is given these."""
    return name.upper().endswith(("_API_KEY", "_API_TOKEN")) or name in _OTHER_KEY_VARIABLES


def is_secret_variable(name: str, value: str) -> bool:
    """By its name, unless the value is a switch such as `true`, or the path of a file."""
    words = re.sub(r"[\W_]+", "_", name.upper())
    if is_key_variable(name):
        return True
    if not re.search(_SECRET_NAME, words) or re.search(_ABOUT_A_SECRET, words):
        return False
    return value.lower() not in _SWITCHES and not (os.path.isabs(value) and os.path.exists(value))


def take_environment() -> dict[str, str]:
    """The whole environment. Afterwards /proc/<pid>/environ has no secret, and `os.environ` no API key."""
    inherited = dict(os.environ)
    prctl.hide_memory()
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    for name, value in inherited.items():
        if not is_secret_variable(name, value):
            continue
        # /proc shows the block that the process started with, and root can read it whatever prctl says.
        if address := getenv(os.fsencode(name)):
            ctypes.memset(address, 0, len(ctypes.string_at(address)))
        del os.environ[name]
        if not is_key_variable(name):
            os.environ[name] = value  # Now outside that block, for the user's editor and for updates.
    return inherited
