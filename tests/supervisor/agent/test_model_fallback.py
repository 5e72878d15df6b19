from support.model import calls, refuses, says

OVERLOADED = refuses(529, "overloaded")
A_STEP = calls("scratchpad", text="a note")


def asked_of(model):
    return [seen.json["model"] for seen in model.requests]


def test_the_turn_goes_on_down_the_list_and_the_next_starts_over(project, model, other_model, front_end):
    project.env["OPENAI_BASE_URL"] = other_model.url
    project.configure(prices={"last": {"input": 1, "output": 1}})  # It spares looking that up.
    project.configure(max_retries=0, fallback_models=["test-model", "spare", "groq x", "openai last"])
    model.script(says("Half of a", breaks_off=True), OVERLOADED)
    other_model.script(A_STEP, says("From the last."))
    ui = front_end()
    assert ui.ask().answer == "From the last."
    assert ui.ask().answer == "Done."
    assert (asked_of(model), asked_of(other_model)) == (
        ["test-model", "spare", "test-model"],
        ["last", "last"],
    )
    assert "Half of a" not in model.requests[-1].text and other_model.requests[0].key == ""


def test_each_step_is_told_and_a_helper_falls_back_alone(project, model):
    project.configure(max_retries=0, fallback_models=["groq x", "spare"])
    model.script(calls("task", prompt="help"), OVERLOADED, A_STEP, says("Helped."))
    run = project.bosun("run", "--json", "hello")
    assert run.code == 0 and asked_of(model) == ["test-model", "test-model", "spare", "spare", "test-model"]
    skipped, taken = (event["message"] for event in run.events("notice"))
    assert "GROQ_API_KEY" in skipped and "goes on with spare" in taken and "overloaded" in taken


def test_a_refused_request_is_no_reason_to_fall_back(project, model):
    project.configure(fallback_models=["spare"])
    assert project.task(refuses(400, "no")).code == 1 and asked_of(model) == ["test-model"]


def test_fallbacks_that_are_of_no_use_do_not_cost_the_retries(project, model):
    project.configure(fallback_models=["groq x", "misspelt"])
    busy = refuses(529, "Overloaded", **{"retry-after": "0"})
    run = project.task(*[busy] * 4, refuses(404, "No such model"), *[busy] * 5)
    assert run.code == 0 and "waits for test-model" in run.out + run.err
    assert [seen.json["model"] for seen in model.requests[3:6]] == ["test-model", "misspelt", "test-model"]
