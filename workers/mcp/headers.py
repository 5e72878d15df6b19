"""Running a server's headers helper, the command that prints its headers as a JSON object."""

import subprocess

import msgspec
import trio

from ...protocol.mcp import Address, Program, TokenInUse
from ..runtime import Pipe

_HELPER_S = 10
_MAX_OUTPUT_BYTES = 2**16
_MIN_SECRET_CHARS = 10
_NO_SECRETS = ("accept", "content-type", "user-agent")


async def headers_for(target: Address, pipe: Pipe, stderr: int) -> dict[str, str]:
    """No error quotes what the helper has printed."""
    if not target.headers_helper:
        return target.headers
    try:
        printed = msgspec.json.decode(await _output_of(target.headers_helper, stderr), type=dict[str, str])
    except msgspec.DecodeError:
        raise ValueError("its headers helper must print a JSON object of strings") from None
    for name, value in printed.items():
        token = value.strip().rpartition(" ")[2]  # Without a scheme such as Bearer.
        if len(token) >= _MIN_SECRET_CHARS and name.lower() not in _NO_SECRETS:
            pipe.send(TokenInUse(token))
    return {name.lower(): value for name, value in (*target.headers.items(), *printed.items())}


async def _output_of(helper: Program, stderr: int) -> bytes:
    process = await trio.lowlevel.open_process(
        helper.argv,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        cwd=helper.cwd,
        env=helper.env,  # pyright: ignore[reportArgumentType]
    )
    assert process.stdout
    output = b""
    with trio.move_on_after(_HELPER_S):
        async for data in process.stdout:
            if len(output := output + data) > _MAX_OUTPUT_BYTES:
                raise ValueError("its headers helper prints too much")
        if code := await process.wait():
            raise ValueError(f"its headers helper exited with {code}")
        return output
    raise ValueError(f"its headers helper did not finish in {_HELPER_S} s")
