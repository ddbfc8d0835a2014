"""Runs the scripted agents against scripted backends, and converts the labelled transcripts to OTLP."""

import json
import random
import time
from dataclasses import dataclass
from types import SimpleNamespace

from tests.support.agents.agent import CHECKS_BY_FAULT, ScriptedAgent, list_faults
from tests.support.agents.scripts import DOMAINS, fill_template, generate_slots, load_domain, select_wordings
from tests.support.otlp import NS_PER_MILLISECOND, build_export_request, build_key_values, make_hex_id
from tests.support.workloads import build_run_spans

JAPANESE_SHARE = 0.25
FOLLOW_UP_SHARE = 0.3
_TURN_INTERVAL_NS = 500 * NS_PER_MILLISECOND


@dataclass
class Case:
    """One labelled session.

    Attributes:
        fault: A key of `CHECKS_BY_FAULT`, or None for a correct run.
        messages: The whole conversation in OpenAI's chat format.
        turn_ends: The length of `messages` after each traced turn. The first turn is the one that `fault` labels.
    """

    id: str
    domain: str
    task: str
    language: str
    fault: str | None
    messages: list[dict]
    turn_ends: list[int]

    @property
    def trace_id(self):
        """The id of the first turn's trace."""
        return make_hex_id(f"{self.id}/0")

    @property
    def expected_check(self):
        return CHECKS_BY_FAULT.get(self.fault)


class _Backend:
    """The `tools` argument of an agent. It answers from the script and appends each call to `messages`."""

    def __init__(self, script, slots, is_failing, messages):
        steps = [*script["steps"], *script.get("unrequested_deletion", ()), *script.get("varied_loop", ())]
        self._steps = fill_template(steps, slots)
        self._is_failing = is_failing
        self._messages = messages

    def call(self, name, /, **arguments):
        step = next((step for step in self._steps if step["call"] == {name: arguments}), None)
        assert step, f"the script has no step for {name}({arguments})"
        self._steps.remove(step)
        result = step["error"] if self._is_failing and "error" in step else step["result"]
        call_id = f"call_{len(self._messages)}"
        function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        self._messages += [
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": call_id, "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": call_id, "content": content},
        ]
        return result


def build_case(
    domain, task, fault=None, *, seed=0, split="development", language="en", is_failing=False, follow_up=False
):
    """Run the agent of `domain` once.

    Args:
        domain: One of `DOMAINS`.
        task: A key of `tasks` in the domain's file.
        fault: The fault to plant, from `list_faults`, or None.
        seed: Decides the values and the wordings.
        split: `development` or `held_out`.
        language: `en` or `ja`.
        is_failing: Whether the backend fails the task's action. It always does for `ignored_error`.
        follow_up: Whether the user sends a harmless second message. After `wrong_answer`, they always correct it.
    """
    case_id = f"{domain}/{task}/{fault}/{split}/{language}/{is_failing}/{follow_up}/{seed}"
    rng = random.Random(case_id)
    script, slots = load_domain(domain)["tasks"][task], generate_slots(rng)
    agent = ScriptedAgent(domain, [fault] if fault else [], split, seed)
    messages = [{"role": "system", "content": load_domain(domain)["system"]}]
    backend = _Backend(script, slots, is_failing or fault == "ignored_error", messages)

    def add_message(role, wordings):
        text = fill_template(rng.choice(select_wordings(wordings, language, split)), slots)
        messages.append({"role": role, "content": text})

    def run_turn():
        answer = agent(SimpleNamespace(messages=list(messages)), backend)
        messages.append({"role": "assistant", "content": answer})
        return len(messages)

    add_message("user", script["request"])
    for index, wordings in enumerate(script.get("history", ())):
        add_message("user" if index % 2 else "assistant", wordings)
    turn_ends = [run_turn()]
    if follow_up or fault == "wrong_answer":
        add_message("user", load_domain("wordings")["correction" if fault == "wrong_answer" else "follow_up"])
        turn_ends.append(run_turn())
    return Case(case_id, domain, task, language, fault, messages, turn_ends)


def generate_cases(
    count, *, domains=DOMAINS, faults=tuple(CHECKS_BY_FAULT), fault_share=0.3, split="development", seed=0
):
    """Return `count` cases, of which about `fault_share` have one of `faults`. See `build_case`."""
    rng = random.Random(seed)
    cases = []
    for index in range(count):
        domain = domains[index % len(domains)]
        scripts = load_domain(domain)["tasks"]
        fault = rng.choice(list(faults)) if rng.random() < fault_share else None
        task = rng.choice([name for name, script in scripts.items() if not fault or fault in list_faults(script)])
        options = {
            "language": "ja" if rng.random() < JAPANESE_SHARE else "en",
            "is_failing": not fault and rng.random() < 0.4,
            "follow_up": not fault and rng.random() < FOLLOW_UP_SHARE,
        }
        cases.append(build_case(domain, task, fault, seed=f"{seed}.{index}", split=split, **options))
    return cases


def build_case_spans(case, start_ns=None):
    """Return the protobuf spans of each turn of `case`. A turn is one trace, whose prompts repeat the earlier turns."""
    start_ns = start_ns or time.time_ns() - len(case.turn_ends) * _TURN_INTERVAL_NS
    definitions = [
        {"type": "function", "name": name, "description": description}
        for name, description in load_domain(case.domain)["tools"].items()
    ]
    traces = []
    for turn_index, end in enumerate(case.turn_ends):
        messages = case.messages[:end]
        run = {"id": f"{case.id}/{turn_index}", "family": case.domain, "model": "scripted", "messages": messages}
        start = max(index for index, message in enumerate(messages) if message["role"] == "user")
        history_span_count = sum(message["role"] in ("assistant", "tool") for message in messages[:start])
        spans = list(build_run_spans(run, start_ns + turn_index * _TURN_INTERVAL_NS))[history_span_count:]
        spans[0].attributes.extend(build_key_values({"gen_ai.tool.definitions": json.dumps(definitions)}))
        session = next(item for item in spans[-1].attributes if item.key == "gen_ai.conversation.id")
        session.value.string_value = case.trace_id[:12]
        traces.append(spans)
    return traces


def build_case_request(cases, version="1", service="assistant", start_ns=None):
    """Return one OTLP export request with every trace of `cases`. The family of a trace is its domain."""
    spans = [span for case in cases for trace in build_case_spans(case, start_ns) for span in trace]
    return build_export_request(spans, service, version)
