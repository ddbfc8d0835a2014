"""The runs of each ingestion workload, and large tool results. Those that are not public data sets are generated."""

import csv
import gzip
import html
import io
import json
import random
import sysconfig
from functools import partial
from pathlib import Path

from faker import Faker

from tests.support import workloads

LANGUAGES = ("es", "pt", "de", "ru", "zh", "ko", "hi")
MESSAGES_PER_RUN = 12
READS_PER_CODING_RUN = 4
LINES_PER_READ = 120
_CODING_PROMPT = "You are a coding agent. Read the code before you change it, and run the tests afterwards."


def generate_japanese_runs(run_count=700):
    """Return conversations with a new name in every message, and an address and a phone number in every request."""
    Faker.seed(0)
    faker = Faker("ja_JP")

    def generate_messages():
        for _ in range(MESSAGES_PER_RUN // 2):
            name = faker.name()
            question = f"{name}と申します。{faker.address()}への配送について、{faker.text(60)}"
            yield {"role": "user", "content": f"{question}電話は{faker.phone_number()}です。"}
            yield {"role": "assistant", "content": f"{name}様、{faker.text(120)}"}

    return [_build_run(index, "配送", generate_messages()) for index in range(run_count)]


def generate_multilingual_runs(runs_per_language=80):
    """Return conversations in seven languages. Each message is a different sentence from `pii/names`."""
    runs = []
    for language in LANGUAGES:
        with gzip.open(workloads.get_data_directory() / "pii" / "names" / f"{language}.jsonl.gz") as lines:
            texts = [json.loads(line)["text"] for line in lines][: runs_per_language * MESSAGES_PER_RUN]
        messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
        for start in range(0, len(messages) - MESSAGES_PER_RUN + 1, MESSAGES_PER_RUN):
            runs.append(_build_run(f"{language}/{start}", language, messages[start : start + MESSAGES_PER_RUN]))
    random.Random(0).shuffle(runs)
    return runs


def generate_coding_runs(run_count=400):
    """Return runs that read parts of Python's standard library, edit a line and run tests. No part is read twice."""
    excerpts = [
        (path, start, lines[start : start + LINES_PER_READ])
        for path, lines in ((path, text.splitlines()) for path, text in _iter_source_files())
        for start in range(0, len(lines) - LINES_PER_READ, LINES_PER_READ)
    ]
    random.Random(0).shuffle(excerpts)

    def generate_messages(run_index):
        reads = excerpts[run_index * READS_PER_CODING_RUN :][:READS_PER_CODING_RUN]
        path, _, lines = reads[0]
        steps = [
            ("bash", {"command": f"sed -n '{start + 1},{start + LINES_PER_READ}p' {name}"}, "\n".join(content))
            for name, start, content in reads
        ]
        old_line = max(lines, key=len)
        steps.append(("edit_file", {"path": path, "old": old_line, "new": old_line.rstrip() + "  # fixed"}, "Edited."))
        steps.append(("bash", {"command": "python -m pytest -q"}, f"{run_index + 20} passed in 1.{run_index}s"))
        yield {"role": "system", "content": _CODING_PROMPT}
        yield {"role": "user", "content": f"The tests of {path} fail after the last change. Please fix them."}
        for step_index, (tool, arguments, result) in enumerate(steps):
            call = {
                "id": f"call_{run_index}_{step_index}",
                "function": {"name": tool, "arguments": json.dumps(arguments)},
            }
            yield {"role": "assistant", "content": "", "tool_calls": [call]}
            yield {"role": "tool", "tool_call_id": call["id"], "content": result}
        yield {"role": "assistant", "content": f"I edited one line of {path}, and the tests pass now."}

    return [_build_run(index, "coding", generate_messages(index)) for index in range(run_count)]


def build_large_values(length):
    """Return source code, a CSV file and an HTML table of customers, each of `length` characters, by kind."""
    Faker.seed(1)
    faker = Faker(["en_US", "en_GB"], use_weighting=False)
    rows = [["order_id", "name", "email", "total", "note"]]
    for index in range(length // 80):
        rows.append([f"ORD-{index:07}", faker.name(), faker.email(), f"{index % 997}.50", faker["en_US"].sentence(5)])
    csv_file = io.StringIO()
    csv.writer(csv_file).writerows(rows)
    html_rows = (
        "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for tag, row in (("td" if index else "th", row) for index, row in enumerate(rows))
    )
    values = {
        "source code": "".join(text for _, text in _iter_source_files()),
        "CSV": csv_file.getvalue(),
        "HTML": "<html><body><table>\n" + "\n".join(html_rows),
    }
    return {kind: text[:length] for kind, text in values.items()}


def _iter_source_files():
    directory = Path(sysconfig.get_path("stdlib"))
    for path in sorted([*directory.glob("*.py"), *directory.glob("*/*.py")]):
        if path.parent.name not in ("test", "site-packages", "encodings", "pydoc_data"):
            yield str(path.relative_to(directory)), path.read_text(errors="replace")


def _build_run(run_id, family, messages):
    return {"id": run_id, "family": family, "model": "gpt-4o", "messages": list(messages)}


RUN_FACTORIES = {
    **{name: partial(workloads.read_runs, name) for name in ("support_trials", *workloads.WORKLOAD_NAMES)},
    "japanese": generate_japanese_runs,
    "multilingual": generate_multilingual_runs,
    "coding": generate_coding_runs,
}
