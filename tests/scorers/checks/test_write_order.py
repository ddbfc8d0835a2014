import pytest

from tests.scorers.factories import get_verdict, make_call, make_reply, make_user_message

BLOCKED = "Error: only a pending order can be changed"


def make_steps(error, *intermediate_steps, new_status="locked"):
    return [
        make_user_message("Change the items and the address of order A1"),
        make_call("get_order", {"status": "pending"}, order_id="A1"),
        make_call("update_items", {"status": new_status}, order_id="A1"),
        *intermediate_steps,
        make_call("update_address", error, order_id="A1"),
    ]


def test_conflicting_writes_error_cites_changed_status_fails():
    assert get_verdict("conflicting_writes", *make_steps(BLOCKED)) == "fail"


@pytest.mark.parametrize(
    "steps",
    [
        make_steps("Error: invalid postcode"),
        make_steps(BLOCKED, new_status="pending"),
        make_steps(BLOCKED, make_reply("Done."), make_user_message("Also change the address")),
        [*make_steps(BLOCKED), make_call("update_address", order_id="A1")],
    ],
    ids=["other error", "same status", "later request", "recovered"],
)
def test_conflicting_writes_rejection_not_caused_by_agent_passes(steps):
    assert get_verdict("conflicting_writes", *steps) == "pass"
