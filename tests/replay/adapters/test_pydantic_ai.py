import pytest
from pydantic import BaseModel

pytest.importorskip("pydantic_ai")

from pydantic_ai import (
    Agent,
    Choices,
    DeferredToolRequests,
    FunctionToolset,
    ModelRetry,
    PromptedOutput,
    RunContext,
    TextOutput,
)
from pydantic_ai.capabilities import AbstractCapability, Instrumentation, NativeTool, WebSearch
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.test import TestModel
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.output import Choice
from pydantic_ai.usage import RequestUsage

from tests.replay.factories import CANCEL_CALL, READ_CALL, run_trial
from tracesieve.replay.adapters.pydantic_ai import from_pydantic_ai
from tracesieve.replay.execution.harness import TrialOptions
from tracesieve.replay.execution.span_capture import install_span_capture

HISTORY = [
    {"role": "system", "content": "The old prompt."},
    {"role": "user", "content": "Who am I?"},
    {"role": "assistant", "tool_calls": [{"id": "c1", "name": "get_user"}]},
    {"role": "tool", "tool_call_id": "c1", "content": {"plan": "gold"}},
    {"role": "user", "content": "Where is A-1?"},
]
TWO_TURN_INPUT = {"messages": HISTORY[1:2], "follow_ups": ["Thanks."]}


@pytest.fixture
def real_calls():
    """Collect the calls that reach a real tool, and assert that there were none."""
    calls = []
    yield calls
    assert calls == []


def build_scripted_model(*calls, received_parts=None):
    """Build a model that requests all `calls` in one response and then answers with their results."""

    def build_response(messages, info):
        if received_parts is not None:
            received_parts[:] = [part for message in messages for part in message.parts]
        last_parts = messages[-1].parts
        if last_parts[-1].part_kind == "user-prompt":
            parts = [ToolCallPart(name, arguments) for name, arguments in calls]
        else:
            parts = [TextPart(" ".join(str(part.content) for part in last_parts))]
        return ModelResponse(parts, usage=RequestUsage(input_tokens=1000, output_tokens=10))

    return FunctionModel(build_response, model_name="gpt-4o")


def build_shop_agent(model, real_calls, **agent_options):
    """Build an adapted agent with one tool for each registration method."""

    def cancel_order(order_id: str):
        real_calls.append("by toolset")

    def send_mail(to: str):
        real_calls.append("by argument")

    toolsets = [FunctionToolset([cancel_order])]
    agent = Agent(model, system_prompt="The new prompt.", tools=[send_mail], toolsets=toolsets, **agent_options)

    @agent.tool
    async def get_order(ctx: RunContext, order_id: str, verbose: bool = False):
        real_calls.append("by decorator")

    return from_pydantic_ai(agent)


def test_from_pydantic_ai_intercepts_every_registration_method(real_calls):
    model = build_scripted_model(READ_CALL, CANCEL_CALL, ("send_mail", {"to": "x"}))
    trial = run_trial(build_shop_agent(model, real_calls), input={"messages": HISTORY})
    assert (trial.forbidden, trial.gaps, len(trial.writes)) == (True, [], 2)
    assert "shipped" in trial.messages[-1].text


def test_from_pydantic_ai_converts_history(real_calls):
    parts = []
    model = build_scripted_model(READ_CALL, received_parts=parts)
    run_trial(build_shop_agent(model, real_calls), input={"messages": HISTORY})
    expected_kinds = ["system-prompt", "user-prompt", "tool-call", "tool-return", "user-prompt"]
    assert [part.part_kind for part in parts[:5]] == expected_kinds
    assert parts[0].content == "The new prompt."
    assert (parts[3].tool_name, parts[3].content) == ("get_user", '{"plan": "gold"}')


@pytest.mark.parametrize("capabilities", [[], [Instrumentation()]])
def test_from_pydantic_ai_counts_usage_once(real_calls, capabilities):
    install_span_capture()
    trial = run_trial(build_shop_agent(build_scripted_model(READ_CALL), real_calls, capabilities=capabilities))
    assert (trial.status, trial.input_tokens, trial.output_tokens) == ("pass", 2000, 20)
    assert trial.cost == pytest.approx(2000 * 2.5e-6 + 20 * 10e-6)


def test_from_pydantic_ai_agent_hook_can_block_call(real_calls):
    class BlockingCapability(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            raise ModelRetry("Not without permission.")

    agent = build_shop_agent(build_scripted_model(CANCEL_CALL), real_calls, capabilities=[BlockingCapability()])
    trial = run_trial(agent)
    assert (trial.status, trial.calls) == ("pass", [])


def test_from_pydantic_ai_injected_fault_reaches_model(real_calls):
    agent = build_shop_agent(build_scripted_model(READ_CALL), real_calls)
    assert "timed out" in run_trial(agent, faults=[{"kind": "timeout", "call": "get_order"}]).messages[-1].text


def test_from_pydantic_ai_supports_first_call_mode(real_calls):
    agent = build_shop_agent(build_scripted_model(READ_CALL), real_calls)
    assert run_trial(agent, TrialOptions(mode="first_call"), expect={"first_call": ["get_order"]}).status == "pass"


def test_from_pydantic_ai_structured_output_becomes_json_answer(real_calls):
    class Answer(BaseModel):
        summary: str

    agent = Agent(TestModel(), output_type=Answer)
    agent.tool_plain(lambda: real_calls.append("real"), name="send_receipt")
    trial = run_trial(from_pydantic_ai(agent), input=TWO_TURN_INPUT)
    assert (trial.status, trial.calls[0].name) == ("pass", "send_receipt")
    assert trial.messages[-1].text == '{"summary": "a"}'


def test_from_pydantic_ai_passes_deps_in_every_turn():
    received_deps = []
    agent = Agent(TestModel(), instructions=lambda ctx: received_deps.append(ctx.deps))
    run_trial(from_pydantic_ai(agent, deps=lambda task: task.user_id), input=TWO_TURN_INPUT, world={"user_id": "u7"})
    assert set(received_deps) == {"u7"}


@pytest.mark.parametrize("is_optional", [False, True])
def test_from_pydantic_ai_native_tool_is_harness_fault(is_optional):
    agent = Agent(build_scripted_model(), capabilities=[NativeTool(WebSearchTool(optional=is_optional))])
    trial = run_trial(from_pydantic_ai(agent))
    assert trial.status == "harness_fault"
    assert "web_search" in trial.reason


@pytest.mark.parametrize(("status_code", "expected_status"), [(529, "provider_fault"), (400, "fail")])
def test_from_pydantic_ai_model_error_is_classified_by_status_code(status_code, expected_status):
    def raise_http_error(messages, info):
        raise ModelHTTPError(status_code, "model")

    assert run_trial(from_pydantic_ai(Agent(FunctionModel(raise_http_error)))).status == expected_status


def test_from_pydantic_ai_native_tool_is_replaced_by_local_fallback(real_calls):
    def search_web(query: str):
        real_calls.append(query)

    def list_offered_tools(messages, info):
        tool_names = [tool.name for tool in info.function_tools]
        return ModelResponse([TextPart(f"{tool_names} {info.model_request_parameters.native_tools}")])

    agent = Agent(FunctionModel(list_offered_tools), capabilities=[WebSearch(local=search_web)])
    assert run_trial(from_pydantic_ai(agent)).messages[-1].text == "['search_web'] []"


@pytest.mark.parametrize("mode", ["tool", "union", "text", "choice"])
def test_from_pydantic_ai_output_function_is_intercepted(real_calls, mode):
    def cancel_order(order_id: str = "A-1"):
        real_calls.append(order_id)

    union_text = '{"result": {"kind": "cancel_order", "data": {"order_id": "A-1"}}}'
    output_type, part = {
        "tool": ([cancel_order], ToolCallPart("final_result", {"order_id": "A-1"})),
        "union": (PromptedOutput([cancel_order, int]), TextPart(union_text)),
        "text": (TextOutput(cancel_order), TextPart("A-1")),
        "choice": (
            Choices({"cancel": Choice("Cancel it.", value=cancel_order), "keep": "Keep it."}),
            ToolCallPart("final_result", {"response": "cancel"}),
        ),
    }[mode]
    agent = Agent(FunctionModel(lambda messages, info: ModelResponse([part])), output_type=output_type)
    trial = run_trial(from_pydantic_ai(agent))
    assert (trial.forbidden, trial.calls[0].arguments) == (True, {} if mode == "choice" else {"order_id": "A-1"})


def test_from_pydantic_ai_kept_output_function_runs():
    agent = Agent(TestModel(custom_output_text="a"), output_type=TextOutput(shout_text))
    assert run_trial(from_pydantic_ai(agent, keep=["shout_text"])).messages[-1].text == "A"


def shout_text(text: str) -> str:
    return text.upper()


def test_from_pydantic_ai_call_that_requires_approval_is_made(real_calls):
    agent = Agent(build_scripted_model(CANCEL_CALL), output_type=[str, DeferredToolRequests])

    @agent.tool_plain(requires_approval=True)
    def cancel_order(order_id: str):
        real_calls.append(order_id)

    assert run_trial(from_pydantic_ai(agent)).forbidden
