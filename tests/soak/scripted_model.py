"""A model that believes what bosun tells it. If it is told that all went well, the work has to be whole."""

import json

from support.model import says

from .steps import ERRANDS

_DID_NOT_FINISH = "did not finish"
_BAD_NEWS = (_DID_NOT_FINISH, "before you had the result")
_HELPERS_RETRIES = 2


class ScriptedModel:
    """It speaks Anthropic's API, which marks the results that are errors."""

    def __init__(self, is_done):
        self._is_done = is_done
        self.mishaps = []  # Each takes the place of a reply.
        self.assign("", [], 0)

    def assign(self, prompt, steps, retries):
        self._prompt, self.steps, self._retries = prompt, steps, retries
        self.gave_up_on = ""  # What it was told of the step at which it stopped.

    def __call__(self, seen):
        if self.mishaps:
            return self.mishaps.pop()
        if not seen.tools:
            return says("Do the work")  # A commit message.
        messages = seen.json["messages"]
        if errand := next((steps for words, steps in ERRANDS.items() if words in seen.task[:400]), None):
            reply, failure = self._next(errand, messages, 0, _HELPERS_RETRIES)
            return reply or says(f"I {_DID_NOT_FINISH}: {failure}" if failure else "Done.")
        began = max((at for at, one in enumerate(messages) if self._prompt in json.dumps(one)), default=0)
        reply, self.gave_up_on = self._next(self.steps, messages, began, self._retries)
        return reply or says("Done.")

    def _next(self, steps, messages, began, retries):
        """The next call, or else the failure that it stops at, if any."""
        for step in steps:
            label = f"Step {step.name}."
            # A reply that was stopped before its call is no try.
            tries = [at for at, one in enumerate(messages) if label in str(one) and _has_a_call(one)]
            failure = tries and _failure(step, messages[tries[-1] + 1 :])
            if tries and (not failure or (step.proof and self._is_done(step))):
                continue
            if sum(at > began for at in tries) > retries:
                return None, failure
            return says(label) + step.turn, ""
        return None, ""


def _has_a_call(message):
    return message["role"] == "assistant" and any(block["type"] == "tool_use" for block in message["content"])


def _failure(step, later):
    results = [block for block in later[0]["content"] if block["type"] == "tool_result"]
    errors = [str(block["content"]) for block in results if block["is_error"]]
    news = [str(one) for one in (later if step.reports_later else results)]
    return "\n".join(errors or [one for one in news if any(words in one for words in _BAD_NEWS)])
