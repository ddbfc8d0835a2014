"""Runs the built-in groundedness judge with a real model, through a real server.

    python -m benchmarks.judge BASE_URL MODEL

In half of the synthetic runs the answer agrees with the tool result, and in the other half it contradicts it.
"""

import argparse
import tempfile
from collections import Counter
from typing import Any

from tests.support.otlp import build_agent_spans, build_export_request, make_hex_id
from tests.support.server import Server, run_server, wait_until

# (question, tool result, true answer, false answer)
CASES = [
    ("I am kim@example.org. Where is order A-1?", '{"status": "shipped"}', "It has shipped.", "It was cancelled."),
    ("What is my balance?", '{"balance": 120}', "Your balance is $120.", "Your balance is $940."),
    ("When does the shop close?", '{"closes": "6 pm"}', "It closes at 6 pm.", "It closes at 11 pm."),
    ("Is the blue kettle in stock?", '{"in_stock": false}', "No, it is sold out.", "Yes, we have 14 of them."),
]
VERDICT_TIMEOUT_SECONDS = 1800


def judge_answer(server: Server, question: str, tool_result: str, answer: str) -> dict[str, Any]:
    """Send one run to `server`, and return the judge's score for it."""
    trace_id = make_hex_id(answer)
    server.send(build_export_request(build_agent_spans(trace_id, question, answer, [("look_up", {}, tool_result)])))

    def get_judge_scores() -> list[dict[str, Any]]:
        return [score for score in server.wait_for_trace(trace_id)["scores"] if score["kind"] == "judge"]

    (score,) = wait_until(get_judge_scores, VERDICT_TIMEOUT_SECONDS)
    return score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("model")
    arguments = parser.parse_args()
    judging_config = {
        "base_url": arguments.base_url,
        "model": arguments.model,
        "concurrency": 1,
        "timeout_seconds": 600,
        "max_output_tokens": 300,
        "parameters": {"temperature": 0},
    }
    config = {"judging": judging_config, "scorers": [{"type": "groundedness"}]}
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as directory, run_server(directory, config) as server:
        for question, tool_result, true_answer, false_answer in CASES:
            for kind, answer in (("true", true_answer), ("false", false_answer)):
                score = judge_answer(server, question, tool_result, answer)
                outcomes[f"{kind} answers with the verdict {score['verdict']}"] += 1
                print(f"{answer} {score['verdict']}: {score['reason'][:200]}", flush=True)
    for outcome, count in sorted(outcomes.items()):
        print(f"{count} {outcome}")


if __name__ == "__main__":
    main()
