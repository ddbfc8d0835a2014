from tracesieve.replay.authoring.facts import find_omitted_fact, find_stated_facts
from tracesieve.schemas.run import ToolCall


def test_find_omitted_fact_never_proposes_personal_data():
    call = ToolCall("get_order", result='{"card": "<CREDIT_CARD_3f9a61c2d07b>", "parcel": "P-7731"}')
    assert find_omitted_fact([call], "It has shipped.", "Where is it?") == ["P-7731"]


def test_find_omitted_fact_accepts_total_of_values():
    calls = [ToolCall("count_lines", result=count) for count in ("120", "300")]
    assert find_omitted_fact(calls, "There are 999 lines.", "How many lines?", "999") == ["120", "300", "420"]


def test_find_stated_facts_zero_fraction_gives_whole_number():
    assert find_stated_facts([ToolCall("get_total", result="200.0")], "It is 200.", "", limit=1) == [["200.0"]]
