import json

import pytest

from tests.replay.factories import write_fixture
from tracesieve.replay.dataset_export import export_dataset
from tracesieve.replay.suite import load_suite

HISTORY = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "注文 A-1?"},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "c1", "name": "get_order", "arguments": {"id": 1}}]},
    {"role": "tool", "tool_call_id": "c1", "content": {"status": "shipped"}},
    {"role": "user", "content": "When?"},
]


@pytest.fixture
def suite(tmp_path):
    fixture_input = {"messages": HISTORY, "follow_ups": ["Thanks."]}
    write_fixture(tmp_path, input=fixture_input, expect={"facts": ["Monday"]}, forbid={"calls": ["cancel_order"]})
    return load_suite(tmp_path)


@pytest.mark.parametrize("file_name", ["out.jsonl", "out.json"])
def test_export_dataset_inspect_target_loads_in_inspect(suite, tmp_path, file_name):
    dataset = pytest.importorskip("inspect_ai.dataset")
    output_path = tmp_path / file_name
    output_path.write_text(export_dataset(suite, "inspect", as_array=output_path.suffix == ".json"))
    (sample,) = dataset.json_dataset(str(output_path))
    assert [message.role for message in sample.input] == [message["role"] for message in HISTORY]
    assert (sample.input[2].tool_calls[0].arguments, sample.input[3].function) == ({"id": 1}, "get_order")
    assert (sample.id, sample.input[1].text, sample.target) == ("task", "注文 A-1?", ["Monday"])
    assert sample.metadata["world"]["tools"][0]["responses"][0]["result"]["status"] == "shipped"


@pytest.mark.filterwarnings("ignore:.outputs. is deprecated")  # The JSON field is still named `outputs`.
def test_export_dataset_langsmith_target_validates_as_example(suite):
    schemas = pytest.importorskip("langsmith.schemas")
    example = schemas.ExampleCreate.model_validate(json.loads(export_dataset(suite, "langsmith")))
    assert example.inputs["messages"][2]["tool_calls"][0]["function"] == {"name": "get_order", "arguments": '{"id": 1}'}
    assert (example.inputs["follow_ups"], example.split) == (["Thanks."], "discovery")
    assert example.model_dump(by_alias=True)["outputs"]["forbid"] == {"calls": [{"name": "cancel_order"}]}


def test_export_dataset_inspect_target_without_facts_is_not_empty(tmp_path):
    write_fixture(tmp_path)
    assert "cancel_order" in json.loads(export_dataset(load_suite(tmp_path), "inspect"))["target"]
