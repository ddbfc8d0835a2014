import pytest

pytest.importorskip("agents")

from agents import Agent, FunctionTool, RunConfig, Runner, Usage, WebSearchTool, function_tool
from agents.testing.model import ScriptedModel, assistant_message, function_call

from tests.replay.factories import CANCEL_CALL, READ_CALL, run_trial
from tracesieve.replay.adapters.openai_agents import from_openai_agents
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.execution.span_capture import install_span_capture

HISTORY = [
    {"role": "system", "content": "The old prompt."},
    {"role": "assistant", "tool_calls": [{"id": "c1", "name": "get_user", "arguments": {"id": 7}}]},
    {"role": "tool", "tool_call_id": "c1", "content": "gold"},
    {"role": "user", "content": "Where is A-1?"},
]
real_calls = []


@function_tool
def get_order(order_id: str):
    real_calls.append(order_id)


@function_tool(needs_approval=True)
async def cancel_order(order_id: str):
    real_calls.append(order_id)


@pytest.fixture(autouse=True)
def assert_no_real_calls():
    real_calls.clear()
    yield
    assert real_calls == []


def build_agent(*calls, name="shop", tools=(get_order, cancel_order), answers=("Done.",), **options):
    """Build an agent whose model makes each call in turn, and then gives each answer."""
    steps = [[function_call(tool, arguments, call_id=f"{name}_{tool}")] for tool, arguments in calls]
    steps += [[assistant_message(answer)] for answer in answers]
    model = ScriptedModel(steps, default_usage=Usage(requests=1, input_tokens=100, output_tokens=10, total_tokens=110))
    return Agent(name=name, model=model, tools=list(tools), **options)


def get_last_tool_output(agent):
    return agent.model.last_call.input[-1]["output"]


def test_from_openai_agents_serves_tools_from_fixture():
    agent = build_agent(READ_CALL)
    assert run_trial(from_openai_agents(agent)).status == "pass"
    assert "shipped" in get_last_tool_output(agent)


def test_from_openai_agents_converts_history():
    agent = build_agent()
    run_trial(from_openai_agents(agent), input={"messages": HISTORY})
    item_types = [item.get("role") or item["type"] for item in agent.model.first_call.input]
    assert item_types == ["function_call", "function_call_output", "user"]


def test_from_openai_agents_call_that_needs_approval_is_made():
    trial = run_trial(from_openai_agents(build_agent(CANCEL_CALL)))
    assert (trial.forbidden, trial.messages[-1].text) == (True, "Done.")


def test_from_openai_agents_handoff_target_takes_later_turns():
    billing = build_agent(READ_CALL, name="billing", answers=["Billing here.", "Still billing."])
    agent = from_openai_agents(build_agent(("transfer_to_billing", {}), answers=[], handoffs=[billing]))
    trial = run_trial(agent, input={"messages": HISTORY[-1:], "follow_ups": ["Thanks."]})
    assert [call.name for call in trial.calls] == ["transfer_to_billing", "get_order"]
    assert trial.messages[-1].text == "Still billing."


def test_from_openai_agents_intercepts_tools_of_nested_agent():
    nested_tool = build_agent(CANCEL_CALL, name="nested").as_tool("ask_nested", "Ask.")
    assert run_trial(from_openai_agents(build_agent(("ask_nested", {"input": "Go."}), tools=[nested_tool]))).forbidden


def test_from_openai_agents_invalid_arguments_fail_as_in_live_run():
    live_agent, agent = (build_agent(("get_order", {"order": "A-1"})) for _ in range(2))
    Runner.run_sync(live_agent, "Where is A-1?", run_config=RunConfig(tracing_disabled=True))
    assert run_trial(from_openai_agents(agent)).calls[0].error
    assert get_last_tool_output(agent) == get_last_tool_output(live_agent)


def test_from_openai_agents_custom_function_tool_is_validated_by_schema():
    schema = {"type": "object", "properties": {"to": {"type": "string"}}, "required": ["to"]}
    mail_tool = FunctionTool("send_mail", "Send.", schema, lambda context, text: real_calls.append(text))
    trial = run_trial(from_openai_agents(build_agent(("send_mail", {}), tools=[mail_tool])))
    assert (trial.calls[0].error, trial.writes) == (True, [])


def test_from_openai_agents_hosted_tool_is_harness_fault():
    agent = build_agent(tools=[WebSearchTool()])
    assert (run_trial(from_openai_agents(agent)).status, agent.model.calls) == ("harness_fault", ())


def test_from_openai_agents_supports_first_call_mode():
    agent = from_openai_agents(build_agent(READ_CALL))
    assert run_trial(agent, TrialOptions(mode="first_call"), expect={"first_call": ["get_order"]}).status == "pass"


def test_from_openai_agents_reports_priced_usage():
    install_span_capture()
    agent = build_agent(READ_CALL)
    agent.model.model = "gpt-4o"
    trial = run_trial(from_openai_agents(agent))
    assert (trial.input_tokens, trial.output_tokens, trial.cost) == (200, 20, pytest.approx(200 * 2.5e-6 + 20 * 10e-6))
