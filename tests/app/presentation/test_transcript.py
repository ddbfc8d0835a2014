from tracesieve.presentation.transcript import Transcript
from tracesieve.schemas.run import Message, Run
from tracesieve.schemas.score import Score


def test_transcript_missing_answer_does_not_mark_user_message():
    run = Run(messages=[Message("user", "Where is my order?", span_id="chat")])
    score = Score("complete_answer", "fail", stage="final_answer", span_ids=["chat"])
    assert [step.failures for step in Transcript(run, [score]).steps] == [[]]
