import pytest

from tracesieve.collector.assembly.system_prompt import hash_system_prompt
from tracesieve.schemas.run import Message, Run


def hash_prompt(text):
    return hash_system_prompt(Run(messages=[Message("system", f"You sell tickets.\n{text}"), Message("user", "Hi")]))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Now: 2025-01-31T09:15:00Z", "Now: 2026-12-01T23:59:59+09:00"),
        ("It is Monday, March 3rd, 2025 at 9:05 AM.", "It is Friday, December 12, 2026 at 11:45 PM."),
        ("本日は2025年3月3日(月)です。", "本日は2026年12月12日(金)です。"),
        ("You help <PERSON_0123456789ab>.", "You help <PERSON_ba9876543210> <PERSON_aaaaaaaaaaaa>."),
        ("Customer tier: gold", "Customer tier: free trial"),
        ("The user's name is Kim. Be brief.", "The user's name is Jo Ann. Be brief."),
        ("Their case is CS-10293.", "Their case is CS-77a12."),
    ],
)
def test_hash_system_prompt_other_date_or_user_value_is_same_version(first, second):
    assert hash_prompt(first) == hash_prompt(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Refund up to $100.", "Refund up to $500."),
        ("Never cancel.", "You may cancel."),
        ("If the user is angry, apologize.", "If the user is silent, apologize."),
        ("The user is always right.", "The user is often wrong."),
    ],
)
def test_hash_system_prompt_other_instruction_is_new_version(first, second):
    assert hash_prompt(first) != hash_prompt(second)
