import contextlib

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol import wire
from bosun.protocol.jobs import Content, Exited, Output, Report

reports = (
    st.builds(Output, st.binary()) | st.builds(Content, st.text()) | st.builds(Exited, st.integers(-64, 255))
)


def framed(payload):
    return len(payload).to_bytes(4) + payload


@given(st.lists(reports), st.integers(1, 50))
def test_messages_survive_being_cut_anywhere(messages, size):
    stream, decoder, taken = b"".join(map(wire.encode, messages)), wire.Decoder(Report), []
    for start in range(0, len(stream), size):
        decoder.feed(stream[start : start + size])
        taken += iter(decoder.take, None)
    assert taken == messages


@given(st.binary(max_size=60))
def test_any_payload_is_a_message_or_a_frame_error(payload):
    decoder = wire.Decoder(Report)
    decoder.feed(framed(payload))
    with contextlib.suppress(wire.FrameError):
        assert isinstance(decoder.take(), Report)


@pytest.mark.parametrize(
    "payload",
    [
        msgpack.packb({"type": "exited", "code": "zero"}),
        msgpack.packb({"type": "run_program"}),
        msgpack.packb({"type": "output", "data": "text, not bytes"}),
        b"\x91" * 100_000,
        b"\xdd\xff\xff\xff\xff",
    ],
    ids=["wrong type", "wrong direction", "text for bytes", "deep", "claims 4 G items"],
)
def test_a_frame_is_validated(payload):
    decoder = wire.Decoder(Report)
    decoder.feed(framed(payload))
    with pytest.raises(wire.FrameError):
        decoder.take()


def test_an_oversized_frame_is_refused_by_its_header_alone():
    decoder = wire.Decoder(Report)
    decoder.feed((wire.MAX_FRAME_BYTES + 1).to_bytes(4))
    with pytest.raises(wire.FrameError, match="over the limit"):
        decoder.take()


def test_text_from_an_undecodable_name_goes_out_valid():
    assert msgpack.unpackb(wire.encode(Content("caf\udce9"))[4:])["text"] == "caf?"
