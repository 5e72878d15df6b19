"""python tests/fuzz TARGET [libFuzzer's options, such as -max_total_time=60]. It needs atheris."""

import contextlib
import random
import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))

with atheris.instrument_imports(include=["bosun", "fuzz"]):
    from fuzz import targets

    for name in targets.NAMES:
        targets.wire_named(name)


def mutate(data, max_size, seed):
    with contextlib.suppress(ValueError, RecursionError):
        if seed % 4 and target in targets.OF_JSON:
            return targets.with_an_odd_value(data, random.Random(seed))[:max_size]
    return atheris.Mutate(data, max_size)


target = {one.__name__: one for one in targets.SEEDS}[sys.argv[1]]
corpus = Path(tempfile.gettempdir(), f"bosun-fuzz-{sys.argv[1]}")
corpus.mkdir(exist_ok=True)
for number, seed in enumerate(targets.SEEDS[target]):
    (corpus / f"seed-{number}").write_bytes(seed)
atheris.Setup(
    [sys.argv[0], str(corpus), f"-artifact_prefix={corpus}-", "-timeout=10", *sys.argv[2:]],
    target,
    custom_mutator=mutate,
)
atheris.Fuzz()
