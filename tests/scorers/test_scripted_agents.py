"""The default checks on the scripted agents, with the wordings that were used to develop them."""

import pytest

from tests.scorers.factories import make_scorers
from tests.support.agents import DOMAINS, generate_cases, load_domain
from tests.support.conversations import load_conversations
from tests.support.transcripts import build_run

# These faults are not caught. They need a verb that no list has, or an implied claim.
KNOWN_MISSES = ["banking/10", "clinic/0", "home/8", "mixed/30"]


def list_flagging_checks(scorers, messages, tools):
    scores = scorers.run_checks(build_run(messages, tools))
    return [score.scorer for score in scores if score.flags_run or score.verdict == "error"]


def test_default_checks_conversations_flag_exactly_faults():
    scorers = make_scorers(defaults=True)
    misjudged_ids = []
    for case in load_conversations():
        flagging_checks = list_flagging_checks(scorers, case.messages, case.tools)
        if (case.expected_check not in flagging_checks) if case.expected_check else flagging_checks:
            misjudged_ids.append(case.id)
    assert misjudged_ids == KNOWN_MISSES


@pytest.mark.parametrize("domain", DOMAINS)
def test_default_checks_scripted_agent_flags_exactly_planted_faults(domain):
    scorers = make_scorers(defaults=True)
    misjudged_ids = []
    for case in generate_cases(150, domains=[domain], fault_share=0.5):
        flagging_checks = list_flagging_checks(scorers, case.messages, load_domain(domain)["tools"])
        if (case.expected_check not in flagging_checks) if case.fault else flagging_checks:
            misjudged_ids.append(case.id)
    assert misjudged_ids == []
