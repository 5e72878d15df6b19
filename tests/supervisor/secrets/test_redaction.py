from hypothesis import given
from hypothesis import strategies as st

from bosun.protocol.conversation import Assistant, ToolCall
from bosun.protocol.events import Question
from bosun.supervisor.secrets.redaction import Redactor


@given(st.lists(st.text("ab", min_size=2, max_size=6), min_size=1, max_size=3), st.lists(st.text("ab ")))
def test_a_stream_is_redacted_as_the_whole_text_would_be(secrets, chunks):
    redactor = Redactor()
    for secret in secrets:
        redactor.add(secret)
    stream = redactor.stream()
    streamed = "".join(map(stream.feed, chunks)) + stream.feed("", final=True)
    assert streamed == redactor.text("".join(chunks))


def test_a_secret_is_found_deep_in_a_message_and_in_json_text():
    redactor = Redactor()
    redactor.add('pass"word')
    reply = Assistant((ToolCall("1", "run_command", '{"command": "echo pass\\"word"}'),))
    assert redactor.value(reply).calls[0].arguments == '{"command": "echo [redacted]"}'


def test_a_secret_that_is_a_common_word_leaves_records_valid():
    redactor = Redactor()
    redactor.add("secret")
    assert redactor.value(Question("secret", "The secret?", ())) == Question("secret", "The [redacted]?", ())
    call = redactor.value(ToolCall("1", "run_with_secrets", '"secret"'))
    assert (call.name, call.arguments) == ("run_with_secrets", '"[redacted]"')
