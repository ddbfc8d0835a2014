"""Lists what the default checks flag in real coding-agent transcripts, so that a person can read each flag.

    python -m benchmarks.coding_agents DIRECTORY [--half even|odd]

DIRECTORY holds `*.traj.json` files as mini-swe-agent 1.x writes them. The checks run in this process, on raw text.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from tests.support.transcripts import build_run
from tracesieve.schemas.config.scorers import ToolsConfig
from tracesieve.scorers import build_scorers

COMMAND_BLOCK = re.compile(r"```bash\n(.*?)\n```", re.DOTALL)


def convert_transcript(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Turn each command block and its output into a tool call. The text beside the last command is the answer."""
    converted = messages[:2]
    steps = list(zip(messages[2::2], messages[3::2], strict=False))
    for index, (reply, output) in enumerate(steps):
        commands = COMMAND_BLOCK.findall(reply["content"] or "")
        text = COMMAND_BLOCK.sub("", reply["content"] or "")
        if index == len(steps) - 1:
            converted.append({"role": "assistant", "content": text})
        elif len(commands) == 1:
            call = {"id": str(index), "function": {"name": "bash", "arguments": json.dumps({"command": commands[0]})}}
            converted.append({"role": "assistant", "content": text, "tool_calls": [call]})
            converted.append({"role": "tool", "tool_call_id": str(index), "content": output["content"]})
    return converted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--half", choices=["even", "odd"])
    arguments = parser.parse_args()
    paths = sorted(arguments.directory.rglob("*.traj.json"))
    paths = paths[arguments.half == "odd" :: 2] if arguments.half else paths
    scorers = build_scorers([], tools=ToolsConfig(), defaults=True)
    counts: Counter[str] = Counter()
    for path in paths:
        run = build_run(convert_transcript(json.loads(path.read_bytes())["messages"]), {"bash": "Run a command."})
        scores = [score for score in scorers.run_checks(run) if score.flags_run or score.verdict == "error"]
        counts.update([*(score.scorer for score in scores), *(["any check"] if scores else [])])
        for score in scores:
            print(f"{path.name.removesuffix('.traj.json')}: {score.scorer}: {score.reason} {score.calls[:9]}")
    print(f"{len(paths)} runs, flagged: {dict(counts)}")


if __name__ == "__main__":
    main()
