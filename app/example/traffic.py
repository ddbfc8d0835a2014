"""Generates conversations in which synthetic customers ask about their orders. None of them requests a change."""

from random import Random
from typing import Any

from opentelemetry.trace import TracerProvider

from tracesieve.example.agent import OrderAgent
from tracesieve.example.shop import Shop
from tracesieve.replay import Task

JAPANESE_PROBABILITY = 0.2
LATE_PROBABILITY = 0.25
MISTYPED_PROBABILITY = 0.03
GIVEN_NAMES = ("Priya", "Daniel", "Ingrid", "Mateo", "Hannah", "Samuel", "Leila", "Victor", "Naomi", "Oscar")
FAMILY_NAMES = ("Fernandez", "Lindqvist", "Okafor", "Brennan", "Novak", "Haddad", "Whitfield", "Moreau")
STREETS = ("Alder Street", "Juniper Avenue", "Harbor Road", "Orchard Lane")
JAPANESE_NAMES = {"高橋 直子": "naoko.takahashi", "中村 健太": "kenta.nakamura", "小林 由美": "yumi.kobayashi"}
DELIVERY_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
# Keyed by (is_japanese, is_late).
REQUEST_TEMPLATES = {
    (False, False): (
        "Hi, I'm {full_name}. Where is my order {order_id}? You can reach me at {email}.",
        "Could you check the status of order {order_id}? My name is {full_name}, phone {phone}.",
        "When will order {order_id} reach {address}? Thanks, {full_name}",
    ),
    (False, True): (
        "Hi, I'm {full_name} ({email}). Order {order_id} is late. What is its status?",
        "Order {order_id} is taking too long. Where is it? My name is {full_name}, phone {phone}.",
    ),
    (True, False): ("{full_name}と申します。注文{order_id}の状況を教えてください。メールは{email}です。",),
    (True, True): ("{full_name}と申します。注文{order_id}が遅れています。状況を教えてください。電話は{phone}です。",),
}


def run_conversations(version: int, count: int, provider: TracerProvider, seed: int = 0) -> list[str]:
    """Run the agent on generated requests against a `Shop`, and return its answers.

    Args:
        version: The agent's version, 1 or 2.
        count: The number of conversations.
        provider: The tracer provider, which receives one trace per conversation.
        seed: The seed of the random number generator.
    """
    rng = Random(f"{seed} {version}")
    agent, shop = OrderAgent(version, provider), Shop({"orders": {}})
    answers = []
    for index in range(count):
        order_id = f"A-{version}{index:04}"
        is_japanese, is_late = rng.random() < JAPANESE_PROBABILITY, rng.random() < LATE_PROBABILITY
        customer = _generate_japanese_customer(rng) if is_japanese else _generate_english_customer(rng)
        if is_late or rng.random() > MISTYPED_PROBABILITY:
            status = "delayed" if is_late else rng.choice(("shipped", "packed"))
            shop.state["orders"][order_id] = {
                "status": status,
                "arrives": rng.choice(DELIVERY_DAYS),
                "customer": customer,
            }
        request = rng.choice(REQUEST_TEMPLATES[is_japanese, is_late]).format(order_id=order_id, **customer)
        task = Task([{"role": "user", "content": request}], id=f"conversation-{seed}-{version}-{index}")
        answers.append(agent(task, shop))
    return answers


def _generate_english_customer(rng: Random) -> dict[str, Any]:
    given_name, family_name = rng.choice(GIVEN_NAMES), rng.choice(FAMILY_NAMES)
    return {
        "full_name": f"{given_name} {family_name}",
        "email": f"{given_name}.{family_name}{rng.randrange(10, 99)}@example.com".lower(),
        "phone": f"+1 415-555-01{rng.randrange(100):02}",
        "address": f"{rng.randrange(10, 999)} {rng.choice(STREETS)}",
    }


def _generate_japanese_customer(rng: Random) -> dict[str, Any]:
    name = rng.choice(list(JAPANESE_NAMES))
    return {
        "full_name": name,
        "email": f"{JAPANESE_NAMES[name]}{rng.randrange(10, 99)}@example.jp",
        "phone": f"090-0{rng.randrange(100, 999)}-{rng.randrange(1000, 9999)}",
        "address": f"東京都杉並区高円寺北{rng.randrange(1, 5)}-{rng.randrange(1, 30)}-{rng.randrange(1, 20)}",
    }
