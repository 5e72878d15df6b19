"""Every setting, with its type and default."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

Permission = Literal["ask", "auto", "readonly"]
Seconds = Annotated[float, Meta(gt=0)]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    context_tokens: Annotated[int, Meta(ge=1024)] | None = None
    first_byte_timeout_secs: Seconds = 900
    idle_timeout_secs: Seconds = 300
    permission: Permission = "ask"
    max_steps: Annotated[int, Meta(ge=1)] = 500
