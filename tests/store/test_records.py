from tracesieve.schemas.score import Score

TRACE_ID = "a" * 32


def test_read_traces_rewritten_score_in_unmerged_parts_is_newest(store):
    store.database.execute_command("SYSTEM STOP MERGES records")
    for version in ("1", "2", "1"):
        store.records.add_scores([(TRACE_ID, Score("clarity", "pass", kind="judge", version=version), None)])
    (records,) = store.records.read_traces([TRACE_ID])
    assert [attached.score.version for attached in records.scores] == ["2", "1"]
