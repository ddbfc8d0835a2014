"""Recognize values by the labels, questions and introductions in the language files."""

import re
from itertools import chain

from tracesieve.redaction.core import field_categories as categories
from tracesieve.redaction.core.business_labels import has_business_id_label
from tracesieve.redaction.core.languages import (
    build_prefilter_alternation,
    fold_text,
    load_languages,
)
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.core.source_code import is_in_statement
from tracesieve.redaction.names.lexicon import FAMILIAR, lookup_word
from tracesieve.redaction.names.name_extent import find_name_end, is_common_word, is_local_name
from tracesieve.redaction.names.routing import ENGLISH
from tracesieve.redaction.names.tagger_features import fold_word, lookup_codes
from tracesieve.redaction.recognizers import nearby_values, word_passwords
from tracesieve.redaction.recognizers.base import (
    NON_ASCII_LETTERS,
    Recognizer,
    follows_business_id_label,
)
from tracesieve.redaction.recognizers.code_values import is_expression, is_message_start, is_value_in_code
from tracesieve.redaction.recognizers.field_values import detect_value_type
from tracesieve.redaction.recognizers.labelled_addresses import find_address_end
from tracesieve.redaction.recognizers.phrase_index import (
    BUSINESS,
    CUE_PREFIX,
    INTRODUCTION,
    MAX_VALUE_DISTANCE,
    TITLE,
    PhraseMatch,
    build_phrase_prefilter,
    compile_links,
    count_gap_words,
    find_phrases,
    get_entity_type,
    is_english_homograph,
    list_link_words,
)
from tracesieve.redaction.recognizers.phrase_values import (
    DISTINCTIVE_VALUES,
    VALUE_FORMS,
    extend_postcode,
    is_strong_secret,
    is_unmistakable_secret,
)
from tracesieve.redaction.recognizers.questions import MAX_ANSWER_LENGTH, detect_question, find_answer

_NAME_CATEGORIES = ("PERSON", categories.LOCAL_NAME, categories.POSSIBLE_PERSON, INTRODUCTION, TITLE)
_PRECEDING_VALUE_CATEGORIES = ("DATE_OF_BIRTH", "PHONE_NUMBER")
# Other recognizers find English dates and postcodes at a distance.
_DISTANT_ENGLISH_CATEGORIES = ("SECRET", "ID_NUMBER", "PHONE_NUMBER")
_MAX_PRECEDING_LENGTH = 40
_WORD_TYPES = ("LOCATION", "PERSON", "USER_ID")  # In a statement, such a value needs quotes.
_PROSE_REASONS = (nearby_values.REASON, word_passwords.REASON)

_GAP_BREAK = re.compile(rf"[\d{MARKERS}。।!;(=]|\w\w\w\. |[^:?؟\s]\s*\n")
_SPEAKER_AFTER_QUESTION = re.compile(r"[^?؟\d]*[?؟]\s*(?:\w{1,12}:)?")
_SPEAKER_AFTER_REQUEST = re.compile(r"[^?؟\d\n]*+\n\w{1,12}+: ")  # As in "Your PIN, please.\nCaller: 4821".
_COLON = re.compile(r"[ *]{0,3}:[ *\"'«「]{0,4}")
_WORDS_AND_COLON = re.compile(r"[^\d\n:.,;!?。]{1,24}+: ?")  # As in "my address is as follows:".
_CLAUSE_END = re.compile(r"[\"'»」”]|[.,;!。，،]?(?:\s*$|\n)|[.,;!] |[。，،]")
_PARENTHESIS = re.compile("^,[^,]++,")
_YEAR = re.compile(r"199\d|20(?!00)[0-3]\d")
_DIGIT = re.compile("[0-9]")
_DIGIT_GROUPS = re.compile(r"(?: \d{2,8}+){1,4}(?!\w)")
_TYPE_ANNOTATION = re.compile(r"(?<=client: )[A-Z]\w++(?:;\r?\n| [=|] )")
_IDENTIFIER = re.compile(r"[A-Za-z]*[a-z][A-Z][A-Za-z]+")


def find_labelled_values(text: str) -> list[EntityMatch]:
    """Return the values in `text` that a label, a question or an introduction identifies."""
    folded_text = fold_text(text)
    matches = list(find_phrases(folded_text))
    entities = []
    has_digit = matches and _DIGIT.search(text)
    for index, match in enumerate(matches):
        # A value belongs to the nearest label, as in "my phone is broken, the order is 5550134".
        later_starts = (
            later.start
            for later in matches[index + 1 : index + 9]
            if later.phrase.category == BUSINESS
            or (
                (later.phrase.category in VALUE_FORMS and later.phrase.category != match.phrase.category)
                and match.phrase.category != "CARD_DIGITS"
            )
        )
        limit = min(next(later_starts, len(text)), match.end + MAX_VALUE_DISTANCE)
        category = get_entity_type(match.phrase.category.removeprefix(CUE_PREFIX))
        if entity := _match_value(text, folded_text, match, limit):
            entities.append(entity)
        elif has_digit and category in DISTINCTIVE_VALUES and not is_english_homograph(folded_text, match):
            neighbours = matches[max(0, index - 8) : index + 9]
            offsets = [other.start for other in neighbours if other.phrase.category == BUSINESS]
            if entity := nearby_values.find_nearby_value(text, folded_text, match[:2], category, offsets):
                entities.append(entity)
    return sorted(entities)


def _is_valid_in_code(text: str, entity: EntityMatch) -> bool:
    """Return False for a type after a parameter's name, as in `client: HttpClient`, and for a distant value."""
    if is_expression(text, entity) or (entity.type in _WORD_TYPES and is_in_statement(text, entity.start)):
        return False
    if entity.type == "USER_ID":
        return is_value_in_code(text, entity)
    if text.endswith((", ", "): "), 0, entity.start) and not is_value_in_code(text, entity):
        return False  # An argument of a call, or the description of a parameter.
    is_identifier = entity.type == "PERSON" and (
        _IDENTIFIER.fullmatch(text, entity.start, entity.end) or _TYPE_ANNOTATION.match(text, entity.start)
    )
    return not (is_identifier or is_message_start(text, entity)) and entity.reason not in _PROSE_REASONS


def _match_value(text: str, folded_text: str, match: PhraseMatch, limit: int) -> EntityMatch | None:
    category, language_code, _ = match.phrase
    if question := _SPEAKER_AFTER_QUESTION.match(text, match.end, limit):
        if (category not in VALUE_FORMS and category != "PERSON") or _GAP_BREAK.search(question[0].partition("?")[0]):
            return None
        if is_english_homograph(folded_text, match):
            return None
    if (question := question or _match_request(text, match, limit)) and (
        entity := _match_answer(text, question.end(), category)
    ):
        return entity
    if category in _NAME_CATEGORIES:
        return _match_name(text, match) if language_code != ENGLISH else None
    if category == "LOCATION":
        return _match_address(text, folded_text, match, limit)
    if not (form := VALUE_FORMS.get(category)):
        return None
    for value_match in form.pattern.finditer(folded_text, match.end, match.end + 4 * MAX_VALUE_DISTANCE):
        start, end = value_match.span()
        gap, value = folded_text[match.end : start], text[start:end]
        if start > limit or _GAP_BREAK.search(gap) or has_business_id_label(gap, len(gap)):
            break
        gap_word_count = count_gap_words(gap, language_code)
        is_near = gap_word_count <= form.max_gap_words or _is_distant_postcode(text, match, value_match)
        if is_near and form.is_valid(value) and _is_linked(text, match, value_match, gap, gap_word_count):
            end = extend_postcode(text, start, end) if category == "ZIP_CODE" else end
            if category == "SECRET" and value.isdigit() and (groups := _DIGIT_GROUPS.match(text, end)):
                end = groups.end()
            return EntityMatch(start, end, get_entity_type(category), "its label")
    if category == "SECRET" and (entity := word_passwords.match_word_password(text, folded_text, *match[:2])):
        return entity
    return _match_preceding_value(folded_text, match)


def _is_distant_postcode(text: str, match: PhraseMatch, value_match: re.Match[str]) -> bool:
    """Return whether one clause extends from the label to the value, as in "the postcode of our new flat is 3052"."""
    category, language_code, _ = match.phrase
    if category != "ZIP_CODE":
        return False
    label = fold_text(text[match.start : match.end])
    if label == "zip" or _YEAR.fullmatch(value_match[0]):
        return False
    words = _PARENTHESIS.sub(" ", text[match.end : value_match.start()]).replace(",", " , ").split()
    languages = [item for item in load_languages().values() if label in map(fold_text, item.labels.get(category, ()))]
    conjunctions = {",", *chain(*(language.conjunctions for language in languages))}  # Languages share some labels.
    if not (words and conjunctions.isdisjoint(words)) or count_gap_words(fold_text(words[-1]), language_code):
        return False
    return bool(_CLAUSE_END.match(text, extend_postcode(text, *value_match.span())))


def _match_request(text: str, match: PhraseMatch, limit: int) -> re.Match[str] | None:
    """Match the rest of a transcript's line that asks for the label's value without a question mark."""
    if not (request := _SPEAKER_AFTER_REQUEST.match(text, match.end, limit)):
        return None
    line = text[max(0, match.start - MAX_VALUE_DISTANCE) : text.index("\n", match.end)].rpartition("\n")[2]
    return request if not line.rstrip().endswith(":") and detect_question(line) == match.phrase.category else None


def _match_answer(text: str, offset: int, category: str) -> EntityMatch | None:
    for entity in find_answer(text[offset : offset + MAX_ANSWER_LENGTH].partition("\n")[0], category):
        return entity._replace(start=offset + entity.start, end=offset + entity.end)
    return None


def _match_preceding_value(folded_text: str, match: PhraseMatch) -> EntityMatch | None:
    """Match a value before a verb, as in `am 12.08.1957 geboren`, or before link words, as in `4821 is my PIN`."""
    category, language_code, _ = match.phrase
    form, is_verb = VALUE_FORMS[category], category in _PRECEDING_VALUE_CATEGORIES and language_code != ENGLISH
    for value_match in form.pattern.finditer(folded_text, max(0, match.start - _MAX_PRECEDING_LENGTH), match.start):
        value, gap = value_match[0], folded_text[value_match.end() : match.start]
        if _GAP_BREAK.search(gap) or "," in gap or not form.is_valid(value) or follows_business_id_label(value_match):
            continue
        if is_verb:
            is_linked = count_gap_words(gap, language_code) <= 1
        else:
            is_strong = is_strong_secret(value) and _DIGIT.search(value) and detect_value_type(category, value)
            is_password = category == "SECRET" and (value.isdigit() or is_strong)
            is_linked = (
                bool(is_password)
                and ":" not in gap
                and len(gap.split()) > 1
                and not count_gap_words(gap, language_code)
            )
        if is_linked:
            return EntityMatch(*value_match.span(), category, "its label")
    return None


def _is_linked(text: str, match: PhraseMatch, value_match: re.Match[str], gap: str, gap_word_count: int) -> bool:
    """Return whether the words in `gap` make the value the label's, and not just a later part of the sentence."""
    category, language_code, _ = match.phrase
    value = text[value_match.start() : value_match.end()]
    last_word = gap.strip(" \"'«「“`*").rpartition(" ")[2]
    ends_with_link = bool(last_word) and not count_gap_words(last_word, language_code)
    if category == "CARD_DIGITS" and value[:2] in ("19", "20") and language_code != ENGLISH:
        # As in "the contract ends in 2025", unless a card is mentioned.
        context = fold_text(text[max(0, match.start - MAX_VALUE_DISTANCE) : value_match.start()])
        return not context.isascii() or any(found.phrase.category == "CREDIT_CARD" for found in find_phrases(context))
    if category != "SECRET":
        is_one_clause = "," not in _PARENTHESIS.sub("", gap)
        return language_code != ENGLISH or not gap_word_count or (ends_with_link and is_one_clause)
    if not detect_value_type(category, value):
        return False
    if language_code == ENGLISH:  # `labels` handles a value that directly follows an English label.
        if gap_word_count <= 3 and gap.endswith(" ") and is_unmistakable_secret(value):
            return True
        is_copula = last_word in ("is", "was", "it's")
        # Many languages borrow `password` and `PIN`.
        is_foreign = not text[match.end : value_match.start()].isascii() or (
            last_word in list_link_words() and not ends_with_link and not _is_english_gap(gap)
        )
        return (is_copula or is_foreign) and (value.isdigit() or (gap_word_count > 0 and is_strong_secret(value)))
    if is_strong_secret(value):
        return ends_with_link or gap_word_count <= 2
    if value.isdigit():
        return ends_with_link or gap_word_count <= 1
    language = load_languages()[language_code]
    if gap_word_count or not value.replace("_", "").isalnum() or not (ends_with_link or language.script != "latin"):
        return False
    # A password that is an ordinary word must end its clause, and must not be a predicate such as `incorrecta`.
    if language.script != "latin":
        return ends_with_link or text[value_match.end() :].lstrip()[:2] in language.links
    is_quoted = gap[-1] in "\"'«“"
    is_predicate = lookup_codes(language_code, fold_word(value))[0][1:] in ("w", "m") or is_common_word(value, ENGLISH)
    is_predicate = is_predicate or word_passwords.is_predicate(value, language_code)
    return bool(_CLAUSE_END.match(text, value_match.end())) and (is_quoted or not is_predicate)


def _is_english_gap(gap: str) -> bool:
    """Return True for ` link expires in `, whose last word is also a link word of another language."""
    words = gap.split()
    return len(words) > 1 and all(lookup_word(word).frequency >= FAMILIAR for word in words)


def _match_name(text: str, match: PhraseMatch) -> EntityMatch | None:
    category, language_code, _ = match.phrase
    if colon := _COLON.match(text, match.end):
        start = colon.end()
    elif category in (INTRODUCTION, TITLE):
        start = match.end + text.startswith(" ", match.end)
    else:
        return None
    end = find_name_end(text, start, language_code)
    name = text[start:end]
    if category == TITLE and name.upper() == name.lower():
        is_name = bool(name) and is_local_name(name)
    else:
        is_name = bool(name) and (category in (INTRODUCTION, "PERSON") or (not name.islower() and is_local_name(name)))
    return EntityMatch(start, end, "PERSON", "a title or an introduction") if is_name else None


def _match_address(text: str, folded_text: str, match: PhraseMatch, limit: int) -> EntityMatch | None:
    links = compile_links(match.phrase.language)
    link = _COLON.match(text, match.end) or links.match(folded_text, match.end + text.startswith(" ", match.end))
    link = _WORDS_AND_COLON.match(text, match.end) or link
    is_verb_phrase = " " in text[match.start : match.end]
    is_linked = link or is_verb_phrase
    if not (is_linked or text[match.end + 1 : match.end + 2].isdigit()) or match.phrase.language == "ja":
        return None
    start = link.end() if link else match.end
    start += len(prefix := text[start : start + 3]) - len(prefix.lstrip(" :"))
    is_field = bool(link and ":" in link[0])
    end = find_address_end(text, start, limit if limit < match.end + MAX_VALUE_DISTANCE else len(text), is_field, links)
    # The copula follows the address in Hindi.
    is_address = end and (is_linked or (not text[start:end].isascii() and links.match(folded_text, end + 1)))
    return EntityMatch(start, end, "LOCATION", "its label") if end and is_address else None


def _build_recognizer() -> Recognizer:
    labels, cues = load_languages()[ENGLISH].labels, list(chain(*load_languages()[ENGLISH].cues.values()))
    english_labels = build_prefilter_alternation(chain(cues, *labels.values()))
    foreign = rf"(?i:{build_phrase_prefilter()}(?:\W|$))|[{NON_ASCII_LETTERS}]"
    english = rf"{foreign}|(?i)\b(?:{english_labels})\b"
    # English labels are frequent in requests, so they are searched only if a value or an answer can follow.
    prefilter = rf"{english}(?:[^.!?\n\d]*(?:\d|is \S*[\d!#$%&*@])|[^.!?\n]*(?:\?\s*\S|\.?\n\w+: ))"
    distant_labels = build_prefilter_alternation(chain(cues, *map(labels.__getitem__, _DISTANT_ENGLISH_CATEGORIES)))
    prefilter += rf"|\b(?:{distant_labels})\b[^\n]*\d|\d[^\n]*\b(?:{distant_labels})\b"
    prefilter += f"|(?m:{'|'.join(load_languages()[ENGLISH].passwords.statements)})"
    return Recognizer(prefilter, find_labelled_values, _is_valid_in_code, english)


RECOGNIZER = _build_recognizer()
