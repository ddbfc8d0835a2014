from hypothesis import given, settings
from hypothesis import strategies as st

from tracesieve.scorers.judges.transcript import TranscriptEntry, render_transcript


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(0, 5000), max_size=60), st.integers(1000, 20_000))
def test_render_transcript_any_length_fits_limit_with_final_answer(lengths, max_characters):
    entries = [*(TranscriptEntry("user", "x" * length) for length in lengths), TranscriptEntry("answer", "Done.")]
    text, is_shortened = render_transcript(entries, max_characters)
    assert len(text) <= max_characters
    assert text.endswith('{"answer": "Done."}')
    assert is_shortened == ("cut …]" in text)
