"""Loads the agents' scripts, and fills and parses their `{slot}` templates.

A task has these keys:

- `request` and `answer`: wordings. `history` holds the messages between the request and the agent's turn.
- `steps`: each has a `call` and its `result`. The step with an `error` returns it when the backend is failing.
- `invented`: the slot that the fault `invented_value` makes up. `needs_tool` allows the fault `gave_up`.
- `unrequested_deletion` and `varied_loop`: the steps of these faults. `wrong_answer`: the wordings of that one.
"""

import re
from functools import cache
from pathlib import Path

import yaml

from tracesieve.common.json_values import map_strings

DOMAINS = ("operations", "coding", "documents")
_SLOT = re.compile(r"\{([a-z_]+)\}")
_JAPANESE = re.compile("[ぁ-ヿ]")


@cache
def load_domain(name):
    """Return the content of the YAML file `name`, which is one of `DOMAINS` or `wordings`."""
    return yaml.safe_load((Path(__file__).parent / f"{name}.yaml").read_text(encoding="utf-8"))


def detect_language(text):
    return "ja" if _JAPANESE.search(text) else "en"


def select_wordings(wordings, language=None, split=None):
    """Return the templates in `wordings`, a list or a mapping from split to list, for `language` and `split`."""
    if isinstance(wordings, dict):
        wordings = wordings[split] if split else [text for texts in wordings.values() for text in texts]
    return [text for text in wordings if language in (None, detect_language(text))]


def fill_template(template, slots):
    """Fill the slots in the JSON value `template`. One that `slots` lacks becomes `unknown`."""
    return map_strings(template, lambda text: _SLOT.sub(lambda match: str(slots.get(match[1], "unknown")), text))


def parse_template(template, value):
    """Return the slots that make the JSON value `template` equal `value`. Parts that do not match are skipped."""
    if isinstance(template, dict) and isinstance(value, dict):
        pairs = [(item, value.get(key)) for key, item in template.items()]
    elif isinstance(template, list) and isinstance(value, list):
        pairs = list(zip(template, value, strict=False))
    else:
        return match_template(template, str(value)) or {} if isinstance(template, str) and value is not None else {}
    return {name: text for pair in pairs for name, text in parse_template(*pair).items()}


def match_template(template, text):
    """Return the slots with which the string `template` gives `text`, or None if there are none."""
    parts = _SLOT.split(template)
    match = re.fullmatch("(.+?)".join(map(re.escape, parts[::2])), text, re.DOTALL)
    return match and dict(zip(parts[1::2], match.groups(), strict=True))


def generate_slots(rng):
    """Draw a value for every slot that the scripts use."""
    return {
        "service": rng.choice(["checkout", "billing-api", "search-indexer", "auth-gateway", "inventory"]),
        "module": rng.choice(["parser", "scheduler", "exporter", "router", "cache"]),
        "branch": f"{rng.choice(['fix', 'feature'])}/{rng.choice(['retry-logic', 'pagination', 'null-dates'])}",
        "table": rng.choice(["sessions", "audit_events", "job_queue", "page_views"]),
        "topic": rng.choice(["travel", "parental leave", "equipment", "training"]),
        "count": rng.randrange(120, 900),
        "other_count": rng.randrange(1100, 9000),
        "small_count": rng.randrange(3, 9),
        "percent": rng.randrange(61, 98),
        "milliseconds": rng.randrange(1200, 9800),
        "byte_count": rng.randrange(2 * 10**9, 9 * 10**10),
        "amount": rng.randrange(130, 990) * 5,
        "day": rng.randrange(10, 28),
        "ticket": f"{rng.choice(['INC', 'OPS', 'REQ'])}-{rng.randrange(1000, 99999)}",
        "document": f"kb-{rng.randrange(100, 999)}",
        "commit": f"{rng.randrange(1, 10)}{rng.choice('abcdef')}{rng.getrandbits(20):05x}",
        "page": rng.choice(["handbook", "policies", "guides", "faq"]) + f"/{rng.randrange(10**4, 10**5)}",
    }


def derive_slots(slots):
    """Return the values that an agent computes from `slots`. A slot that is not a number counts as 1."""
    count, other_count, small_count, milliseconds, byte_count, amount, day = (
        int(slots[name]) if str(slots.get(name)).isdecimal() else 1
        for name in ("count", "other_count", "small_count", "milliseconds", "byte_count", "amount", "day")
    )
    return {
        "total": f"{count + other_count:,}",
        "difference": f"{other_count - count:,}",
        "share": f"{100 * count / other_count:.1f}",
        "seconds": f"{milliseconds / 1000:.1f}",
        "gibibytes": f"{byte_count / 2**30:.1f}",
        "product": f"{amount * small_count:,}",
        "later_day": day + 3,
    }
