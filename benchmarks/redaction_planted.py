"""Plants invented personal values in chat, keyed records and tables, and measures how many are wholly removed."""

import json
import random
import re
import string
from collections import defaultdict
from pathlib import Path

import yaml
from babel.dates import format_date
from faker import Faker
from stdnum import luhn

from tests.support import workloads
from tests.support.redaction_leaks import count_occurrences
from tracesieve.collector.ingest.record_builder import redact_batches
from tracesieve.collector.otlp import decode_request
from tracesieve.schemas.config.ingest import LimitsConfig
from tracesieve.store.scrubbing import HINTS_ID_PREFIX, scrub_bodies

TEMPLATES = yaml.safe_load(Path(__file__).with_name("redaction_templates.yaml").read_text(encoding="utf-8"))
PERSON_COUNT = 12
VALUE_KINDS = ("name", "password", "id", "phone", "dob", "address", "zip", "email", "card")
TUNING_SEED, HELD_OUT_SEED = 1, 905
WORD_LIKE_GIVEN_NAMES = [
    "Wren",
    "Sage",
    "River",
    "Hope",
    "Chase",
    "Summer",
    "Reed",
    "Dawn",
    "Hunter",
    "Sky",
    "Rowan",
    "Ember",
    "Brook",
    "Joy",
    "Cliff",
    "Penny",
]
WORD_LIKE_SURNAMES = [
    "Strong",
    "Price",
    "Long",
    "Field",
    "Marsh",
    "Swift",
    "Bell",
    "Frost",
    "Church",
    "Steel",
    "Winter",
    "Page",
    "Day",
    "Best",
    "Noble",
    "Banks",
]


def generate_person(language, faker, rng):
    """Return one value of each kind, in the formats of `language`."""
    locale = TEMPLATES[language]["locale"]
    birth_date = faker.date_of_birth(minimum_age=18, maximum_age=80)
    given_name, surname = faker.first_name(), faker.last_name()
    has_own_format = language not in ("ja", "hi", "ar")  # Faker has no id or no phone number for these.
    return {
        "name": surname + given_name if language in ("ja", "zh", "ko") else f"{given_name} {surname}",
        "password": "".join(rng.choices(string.ascii_lowercase, k=6)).title()
        + faker.numerify("####")
        + rng.choice("!#_x"),
        "id": faker.ssn() if has_own_format else faker.numerify("%###########"),
        "phone": faker.phone_number() if language != "ar" else faker.numerify("05########"),
        "dob": rng.choice([format_date(birth_date, "long", locale), f"{birth_date:%d/%m/%Y}", birth_date.isoformat()]),
        "address": faker.street_address().replace("\n", " "),
        "zip": faker.postcode(),
        "email": faker.ascii_email(),
        "card": (digits := faker.numerify("4##############")) + luhn.calc_check_digit(digits),
    }


def build_record_templates(headers):
    """Return templates of one record in each keyed format and table format. `headers` follow `VALUE_KINDS`."""
    cells = [f"{{{kind}}}" for kind in VALUE_KINDS[: len(headers)]]
    pairs = list(zip(headers, cells, strict=True))
    quoted_cells = [f"'{cell}'" for cell in cells]
    return [
        "{{" + ", ".join(f'"{header}": "{cell}"' for header, cell in pairs) + "}}",
        "{{" + ", ".join(f'"{header}": "{cell}"' for header, cell in reversed(pairs)) + ', "order": "A-1042"}}',
        "\n".join(f"{header.replace('_', ' ')}: {cell}" for header, cell in pairs),
        "\t".join(headers) + "\n" + "\t".join(cells),
        f"| {' | '.join(headers)} |\n|{'---|' * len(cells)}\n| {' | '.join(cells)} |",
        f" {' | '.join(headers)}\n{'+'.join(['------'] * len(cells))}\n {' | '.join(cells)}\n(1 row)",
        f"<table><tr><th>{'</th><th>'.join(headers)}</th></tr>\n<tr><td>{'</td><td>'.join(cells)}</td></tr></table>",
        ",".join(headers) + "\n" + ",".join(f'"{cell}"' for cell in cells),
        f"INSERT INTO t ({', '.join(headers)}) VALUES ({', '.join(quoted_cells)});",
    ]


def find_planted_leaks(redactor, language, is_tuning_half=False):
    """Return the number of planted values, and `(value, text)` for each of which a letter or a digit remains."""
    settings = TEMPLATES[language]
    seed = TUNING_SEED if is_tuning_half else HELD_OUT_SEED
    faker, rng = Faker(settings["locale"]), random.Random(seed)
    faker.seed_instance(seed)
    prefix = "" if is_tuning_half else "held_out_"
    templates = settings[f"{prefix}chat"] + [
        template
        for headers in settings[f"{prefix}keys"]
        for template in build_record_templates(headers)[is_tuning_half::2]
    ]
    value_count, leaks = 0, []
    for person in [generate_person(language, faker, rng) for _ in range(PERSON_COUNT)]:
        for template in templates:
            text = template.format(**person)
            is_replaced = [False] * len(text)
            for start, end, *_ in redactor.find(text):
                is_replaced[start:end] = [True] * (end - start)
            for value in [person[kind] for kind in re.findall(r"\{(\w+)\}", template)]:
                value_count += 1
                start = text.index(value)
                if any(text[index].isalnum() and not is_replaced[index] for index in range(start, start + len(value))):
                    leaks.append((value, text))
    return value_count, leaks


def rename_customers(runs, seed):
    """Return `runs` with each customer's names replaced by rare or word-like ones, and the new full names and ids."""
    faker, rng = Faker(["en_NG", "en_IN", "pl_PL", "tr_TR", "fi_FI", "sw"], use_weighting=False), random.Random(seed)
    faker.seed_instance(seed)
    labels = workloads.read_customer_service_labels()["pii"]
    replacements = {}
    for *given_names, surname in sorted(map(str.split, labels["name"])):
        for word, words, generate in [
            (surname, WORD_LIKE_SURNAMES, faker.last_name),
            *((name, WORD_LIKE_GIVEN_NAMES, faker.first_name) for name in given_names),
        ]:
            new_word = rng.choice(words) if rng.random() < 0.4 else re.sub(r"\W", "", generate()).title()
            replacements.setdefault(word, new_word)
    replacements |= {word.lower(): new_word.lower() for word, new_word in replacements.items()}
    pattern = re.compile(rf"(?:(?<![A-Za-z])|(?<=\\n))(?:{'|'.join(replacements)})(?![A-Za-z])")

    def rename(value):
        return json.loads(pattern.sub(lambda match: replacements[match[0]], json.dumps(value)))

    return rename(runs), rename([value for values in labels.values() for value in values])


def measure_renamed_customers(redactor, is_tuning_half=False):
    """Send renamed runs one span per request, and return the removed fraction of the personal values' occurrences."""
    sample = workloads.read_runs("customer_service")[is_tuning_half::2]
    runs, values = rename_customers(sample, int(is_tuning_half))
    original_texts, stored_texts = [], []
    for run in runs:
        bodies = defaultdict(dict)
        for request in workloads.build_requests([run], 1):
            batch = decode_request("traces", request.SerializeToString(), "protobuf", LimitsConfig())
            for record in next(iter(redact_batches([batch], redactor, b"key")[0].values())):
                bodies[record.kind][record.id] = record.body
        scrub_bodies(bodies, redactor.build_scrubber)
        stored_texts += [text for text_id, text in bodies["text"].items() if not text_id.startswith(HINTS_ID_PREFIX)]
        stored_texts += bodies["span"].values()
        original_texts += map(json.dumps, run["messages"])
    # The store has some messages twice, so this understates the fraction.
    return 1 - count_occurrences(values, stored_texts) / count_occurrences(values, original_texts), values, stored_texts
