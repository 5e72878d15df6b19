"""A task in several parts, each of which meets a fault. Then the session must finish it, and undo it."""

from . import promises
from .faults import LASTING


def play(round_):
    steps, driver, script, chance = (
        round_.scenario.prepare(round_),
        round_.driver,
        round_.script,
        round_.chance,
    )
    before = promises.state_of(round_.project)
    for number, fault in enumerate(round_.faults, 1):
        prompt = f"do the task, part {number}"
        script.assign(
            prompt, steps[: len(steps) * number // len(round_.faults)], retries=chance.choice([0, 2])
        )
        # Before the first request there is no session to go on with.
        requests = chance.randint(number == 1, round_.scenario.requests)
        if round_.run(lambda prompt=prompt: driver.begin(prompt), fault, requests):
            promises.success_means_success(round_)
        promises.no_file_is_half_written(round_)
    _finish(round_, steps)
    if any(strike.fault in LASTING for strike in round_.strikes) and _has_helpers_worktrees(round_):
        driver.close()  # What could not be saved then is kept until the next start.
        _finish(round_, steps)
    promises.no_descriptor_leaks(driver.supervisor)
    driver.close()
    round_.wait_until_all_has_ended()
    promises.the_history_only_grows(round_)
    promises.undo_restores(round_, before, "all")
    promises.nothing_has_leaked(round_)


def _finish(round_, steps):
    """A fault can come so late that it is the next turn that meets it."""
    for prompt in ("finish it", "finish the rest"):
        round_.script.assign(prompt, steps, retries=2)
        round_.driver.begin(prompt)
        if round_.driver.finish():
            assert not round_.script.gave_up_on, round_.script.gave_up_on
            return promises.success_means_success(round_)
    raise AssertionError("the session does not go on")


def _has_helpers_worktrees(round_):
    return any(round_.project.state.glob("worktrees/*/*"))
