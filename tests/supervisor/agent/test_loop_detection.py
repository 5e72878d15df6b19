import pytest

from support.model import calls, runs


@pytest.mark.parametrize(
    "cycle", [[runs("seq 1 50000")], [runs("echo a"), calls("read_file", path="README.md")]]
)
def test_a_model_that_repeats_itself_is_told_and_then_stopped(project, model, cycle):
    done = project.task(*cycle * 20)
    assert done.code == 1 and "kept repeating" in done.out and len(model.requests) <= 7 * len(cycle)
    assert "same calls 3 times" in model.requests[-1].text


def test_the_same_call_with_new_results_is_no_repeat(project, model):
    assert project.task(*[runs("echo x >> a; wc -l < a")] * 8).code == 0
    assert "same calls" not in model.requests[-1].text
