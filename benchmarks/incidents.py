"""Takes every incident of the scripted operations and coding agents to the gate, through a real server.

python -m benchmarks.incidents [held_out|development]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.agents import build_case_request
from tests.support.incidents import list_incidents, take_to_gate
from tests.support.server import run_server

EXPECTED_VERDICTS = {"faulty": "fail", "idle": "fail", "fixed": "pass", "gate": "pass"}
SEEDS_BY_SPLIT = {"development": 0, "held_out": 1}


def main(split="held_out"):
    """`split` selects the fixes in `tests/support/agents/fixes.yaml`, and the incidents' values."""
    cases = [case for language in ("en", "ja") for case in list_incidents(language, SEEDS_BY_SPLIT[split])]
    counts = Counter()
    with tempfile.TemporaryDirectory() as directory, run_server(directory) as server:
        server.send(build_case_request(cases))
        server.wait_until_scored()
        for index, case in enumerate(cases):
            if not server.get(f"/api/v1/traces/{case.trace_id}")["flagged"]:
                counts["not flagged"] += 1
                continue
            verdicts = take_to_gate(server, case, Path(directory) / f"suite{index}", split)
            counts.update(flagged=1, filled=verdicts.get("was_filled", 0))
            counts.update({f"{name} {verdicts.get(name)}": 1 for name in EXPECTED_VERDICTS})
            if EXPECTED_VERDICTS.items() <= verdicts.items():
                counts["all as expected"] += 1
            else:
                print(case.id, verdicts)
    print(dict(sorted(counts.items())))


if __name__ == "__main__":
    main(*sys.argv[1:])
