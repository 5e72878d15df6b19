import pytest
import trio
import trio.testing

from bosun.supervisor.providers.pacing import BATCH_S, paced


@pytest.mark.parametrize(
    ("count", "gap_s", "is_batched"), [(2000, 0.002, True), (100, 0.002, False), (100, 0.05, False)]
)
def test_only_a_long_fast_stream_is_read_in_batches(count, gap_s, is_batched):
    async def chunks():
        for number in range(count):
            await trio.sleep_until(number * gap_s)
            yield b"%d" % number

    async def read():
        return [(chunk, trio.current_time()) async for chunk in paced(chunks())]

    arrivals = trio.run(read, clock=trio.testing.MockClock(autojump_threshold=0))
    assert [int(chunk) for chunk, _ in arrivals] == list(range(count))
    assert max(at - int(chunk) * gap_s for chunk, at in arrivals) <= BATCH_S * is_batched + 1e-6
    assert (len({at for _, at in arrivals}) < count / 5) == is_batched
