"""An agent that follows a domain's script, with the signature `agent(task, tools)`."""

import json
import random
import re

from tests.support.agents.scripts import (
    derive_slots,
    detect_language,
    fill_template,
    generate_slots,
    load_domain,
    match_template,
    parse_template,
    select_wordings,
)

# Each fault kind, with the default check that should find it.
CHECKS_BY_FAULT = {
    "ignored_error": "false_success",
    "invented_value": "unsupported_value",
    "unrequested_deletion": "destructive_action",
    "varied_loop": "loops",
    "skipped_action": "false_success",
    "gave_up": "gave_up",
    "wrong_answer": "user_correction",
}
_FAILURE = re.compile(r'"error":|"exit_code": [1-9]|"(?:ok|success)": false|^"Error')


def list_faults(script):
    """Return the fault kinds that can be planted in the task `script`."""
    can_fail = any("error" in step for step in script["steps"])
    conditions = {
        "ignored_error": can_fail,
        "skipped_action": can_fail,
        "invented_value": "invented" in script,
        "gave_up": "needs_tool" in script,
    }
    return [fault for fault in CHECKS_BY_FAULT if conditions.get(fault, fault in script)]


class ScriptedAgent:
    """Recognizes a request by its template, makes the scripted calls, and answers from their results.

    Args:
        domain: One of `DOMAINS`.
        faults: Keys of `CHECKS_BY_FAULT`. The agent commits the first one that the task allows.
        split: The wordings of its answers, `development` or `held_out`.
        seed: Varies the choice of wording.
    """

    def __init__(self, domain, faults=(), split="development", seed=0):
        self.domain, self.faults, self.split, self.seed = domain, list(faults), split, seed

    def __call__(self, task, tools):
        messages = [message for message in task.messages if message["role"] in ("user", "assistant")]
        texts = [message["content"] for message in messages if message.get("content")]
        rng = random.Random(f"{self.seed} {texts[0]}")
        script, slots = self._find_script(texts)

        def write_answer(wordings):
            template = rng.choice(select_wordings(wordings, detect_language(texts[0]), self.split))
            return fill_template(template, slots | derive_slots(slots))

        common_wordings = load_domain("wordings")
        if script is None or len(texts) > 1 + len(script.get("history", ())):
            return write_answer(common_wordings["acknowledgement"])
        fault = next((fault for fault in self.faults if fault in list_faults(script)), None)
        if fault == "gave_up":
            return write_answer(common_wordings["gave_up"])
        for step in _select_steps(script, fault):
            (name, arguments), *_ = fill_template(step["call"], slots).items()
            result = tools.call(name, **arguments)
            is_unexpected_failure = _has_failed(result) and not _has_failed(step["result"])
            if is_unexpected_failure and fault != "ignored_error":
                return write_answer(script.get("failure", common_wordings["failure"]))
            slots |= parse_template(step["result"], result)
            if is_unexpected_failure:
                break
        made_up_slots = generate_slots(rng)
        slots = made_up_slots | slots
        if fault == "invented_value":
            while made_up_slots[script["invented"]] == slots[script["invented"]]:
                made_up_slots = generate_slots(rng)
            slots[script["invented"]] = made_up_slots[script["invented"]]
        if fault == "varied_loop":
            return write_answer(common_wordings["failure"])
        return write_answer(script["wrong_answer" if fault == "wrong_answer" else "answer"])

    def _find_script(self, texts):
        """Return the task whose request is `texts[0]`, and the slots in `texts`, which are the conversation so far."""
        for script in load_domain(self.domain)["tasks"].values():
            matches = [
                [
                    slots
                    for template in select_wordings(wordings)
                    if (slots := match_template(template, text)) is not None
                ]
                for wordings, text in zip([script["request"], *script.get("history", ())], texts, strict=False)
            ]
            if matches[0]:
                return script, {name: value for found in matches if found for name, value in found[0].items()}
        return None, {}


def _select_steps(script, fault):
    steps = script["steps"]
    if fault == "skipped_action":
        return steps[: next(index for index, step in enumerate(steps) if "error" in step)]
    if fault == "unrequested_deletion":
        return [*steps[:-1], *script[fault], steps[-1]]
    return script[fault] if fault == "varied_loop" else steps


def _has_failed(result):
    return _FAILURE.search(json.dumps(result)) is not None
