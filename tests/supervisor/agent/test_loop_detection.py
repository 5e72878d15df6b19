import pytest

from bosun.protocol.conversation import ToolCall, ToolResult
from bosun.supervisor.agent.loop_detection import LoopDetector
from support.model import runs


def test_a_model_that_repeats_itself_is_told_and_then_stopped(project, model):
    cycle = [runs("seq 1 10000"), runs("echo a")]  # Each long output names another file.
    done = project.task(*cycle * 20)
    assert done.code == 1 and "kept repeating" in done.out and len(model.requests) <= 7 * len(cycle)
    assert "same calls 3 times" in model.requests[-1].text and "/spool/" in model.requests[1].results[0]


@pytest.mark.parametrize(("outputs", "is_a_loop"), [("aaaaaa", True), ("12345678", False)])
def test_the_same_call_is_a_repeat_only_with_the_same_results(outputs, is_a_loop):
    detector = LoopDetector()
    for output in outputs:
        detector.add([ToolCall("id", "run_command", '{"command": "make"}')], [ToolResult("id", output)])
    assert bool(detector.warning()) == detector.is_hopeless == is_a_loop
