"""The fuzzer's targets, on its seeds and on what it has found."""

import random

import pytest

from fuzz import broker_targets, set_up_targets, targets

HEADER = b'{"type":"header","version":1,"id":"a","cwd":"/","at":1}\n'
FOUND = {
    broker_targets.proxy: [b"GET http://a.test/ HTTP/1.0\r\n\r\n"],
    broker_targets.git_arguments: [b"log 'a\0alias"],
    set_up_targets.skill_arguments: [rb"echo \" $1 \"", rb'echo "a \" $1"'],
    targets.rules: [b"Read(~\0/b)\na/b"],
    targets.journal: [
        HEADER + b'{"type":"user","parts":[]}\n',
        HEADER + b'{"type":"user","parts":[{"type":"text","text":"a"}],"at":1e300}\n',
        HEADER + b'{"type":"turn_ended","outcome":"success","requests":1000000000000000000000000000000}\n',
    ],
}


@pytest.mark.parametrize("target", targets.SEEDS)
def test_a_parser_raises_only_its_own_error(target):
    chance, seeds = random.Random(1), targets.SEEDS[target]
    assert seeds
    for data in (*seeds, *FOUND.get(target, ())):
        target(data)
    for data in chance.choices(seeds, k=0 if target is targets.checkpoints else 100):
        target(
            data[: chance.randrange(len(data))] + chance.randbytes(2) + data[chance.randrange(len(data)) :]
        )
