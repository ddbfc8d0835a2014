"""Extract month names and numerals from the Unicode CLDR, so that redaction does not load Babel's 30 MB of data."""

import json

from babel import Locale
from unicode_rbnf import RbnfEngine

from tracesieve.redaction.core.languages import CLDR_FILE, fold_text, load_languages

_YEARS = range(1920, 2021)


def build_cldr_words() -> None:
    months: dict[str, list[str]] = {}
    numbers: dict[str, int] = {}
    for code, language in load_languages().items():
        names = {
            fold_text(name).rstrip(".")
            for context in Locale(code).months.values()
            for width in ("wide", "abbreviated")
            for name in context[width].values()
        }
        months[code] = sorted(name for name in names if not name[0].isdigit() and language.script != "han")
        # Text without spaces is dictated digit by digit, and its numerals are also parts of ordinary words.
        is_spaced = language.script not in ("han", "hangul")
        for number in [*range(100), *_YEARS] if is_spaced else range(10):
            numbers |= dict.fromkeys(_spell_number(code, number, is_spaced) - numbers.keys(), number)
    content = {"months": months, "numbers": dict(sorted(numbers.items()))}
    CLDR_FILE.write_text(json.dumps(content, ensure_ascii=False, indent=0) + "\n", encoding="utf-8")


def _spell_number(language: str, number: int, is_spaced: bool) -> set[str]:
    """Return the cardinal, and also the ordinal of a day and the special form of a year."""
    rulesets = ["spellout-numbering", "spellout-numbering-year", "spellout-cardinal-masculine"]
    if is_spaced and 0 < number <= 31:
        rulesets += ["spellout-ordinal", "spellout-ordinal-masculine", "spellout-ordinal-n"]
    engine = RbnfEngine.for_language(language)
    spellings = engine.format_number(number, ruleset_names=[name for name in rulesets if name in engine.rulesets])
    texts = (text.replace("\u00ad", "").replace("-", " ") for text in spellings.text_by_ruleset.values())
    return {fold_text(text) for text in texts if not any(character in "0123456789" for character in text)}
