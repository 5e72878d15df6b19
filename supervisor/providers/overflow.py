"""The many ways in which servers say that a prompt does not fit."""

import re

_OVERFLOW = (
    r"(prompt|input) (is )?too long|context_length_exceeded|exceed_context_size|request_too_large"
    r"|(exceeds?|exceeded|longer than|greater than) (the |this |model's |available |max |maximum )*"
    r"(context|model length)|maximum (context|prompt) length|reduce the length of the messages"
    r"|input token count .* exceeds|context (size has been exceeded|length of only)|context the overflows"
    r"|`max_new_tokens` must be"
)
_NUMBER = r"(\d[\d,]{0,14})"
# In each list the more exact wording comes first.
_WINDOW = (
    r"> # maximum",
    r"context limit: \d+ \+ \d+ > #",
    r"(?:context|prompt|model) (?:length|size|window) (?:is |of |of only |\()#",
    r"n_ctx: #",
    r"tokens allowed \(#",
    r"must be <= #",
    r"\blimit #, requested",
)
_SIZE = (
    r"# in the messages",
    r"has # input tokens",
    r"too long: # tokens",
    r"context limit: # \+",
    r"(?:resulted in|requested|requested about|contains|keep the first|given:) #",
    r"(?:request|input|input token count) \(#",
    r"n_keep: #",
)


def is_overflow(words: str) -> bool:
    return bool(re.search(_OVERFLOW, words.lower()))


def sizes_in(words: str) -> tuple[int | None, int | None]:
    """The window and the prompt, in tokens, where the server names them."""
    size = _first(_SIZE, words)
    output = _first([r"# in the output"], words) or 0  # OpenRouter gives only the sum and its terms.
    return _first(_WINDOW, words), size - output if size and size > output else size


def _first(patterns: tuple[str, ...] | list[str], words: str) -> int | None:
    for pattern in patterns:
        if found := re.search(pattern.replace("#", _NUMBER), words, re.IGNORECASE):
            return int(found[1].replace(",", "")) or None
    return None
