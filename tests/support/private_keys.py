"""Made-up private keys: random base64 between the usual lines."""

import base64
import random
import textwrap

HEADER, FOOTER = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"


def key_lines(seed=0, size=400):
    return textwrap.wrap(base64.b64encode(random.Random(seed).randbytes(size)).decode(), 64)


def key_file(seed=0):
    return "\n".join([HEADER, *key_lines(seed), FOOTER, ""])
