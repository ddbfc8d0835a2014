from contextlib import closing

import psutil

from tracesieve.common.worker_process import WorkerProcess
from tracesieve.redaction import Redactor


def test_redact_large_text_in_several_processes_equals_result_of_one():
    filler = "The parcel left the warehouse on time, and nothing else was reported. " * 14
    lines = [f"{index}: mail user{index}@example.org. {filler}\n\n" for index in range(1100)]
    lines[500] += "Please ask quenby about it.\n\n"
    lines[100] += "username: quenby\npassword: Maple8442!z\n\n"
    text, redactor = "".join(lines), Redactor(key=b"key")
    with closing(WorkerProcess(redactor, "spawn")) as worker:
        worker.call(Redactor.set_max_process_count, 2)
        redacted_text = worker.call(Redactor.redact, text)
        assert psutil.Process(worker.pid).cpu_times().children_user > 0
    assert redacted_text == redactor.redact(text)
    assert [value for value in ("@", "quenby", "Maple") if value in redacted_text] == []
