from bosun.protocol.conversation import Note
from bosun.supervisor.conversation.inbox import Inbox


def test_the_hidden_context_of_every_waiting_message_goes_with_it():
    inbox = Inbox()
    inbox.add_prompt("first", "a")
    inbox.add_note("news")
    inbox.add_prompt("second", "b")
    inbox.put_back(inbox.take_all())
    assert inbox.hidden_context == "ab"
    assert inbox.withdraw_prompts() == ("first", "second")
    assert inbox.take_all() == [Note("news")]
