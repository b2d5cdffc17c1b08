"""Typed answers. Each function returns a valid value, or raises a `Problem` that says why not."""

import functools
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import date

from channels.catalogue import Problem, shorten, spellings
from channels.forms.dates import read_date
from channels.forms.fields import Field, Form, Value

_WRAPPING = " \"'“”‘’「」.。!"
_NAMED = re.compile(r"(?:^|[;；\n])[ \t]*([^=＝;；\n]{1,100})[=＝]")
_MAX_WORDS = 1500  # in an answer that names options
_SEPARATORS = re.compile(r"[,;、\n]")


def fold(text: str) -> str:
    """The same for text that differs only in case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def is_word(text: str, *names: str) -> bool:
    """Whether the text is nothing but one of the catalogue's `typed` words."""
    word = fold(text[:100]).strip(_WRAPPING)
    return any(word in spellings(f"typed.{name}") for name in names)


def read_answers(form: Form, text: str, today: date) -> dict[str, Value]:
    """`value` for the current field, or `a=1; b=2` for any fields."""
    fields = {fold(field.label): field for field in form.fields}
    fields |= {fold(field.name): field for field in form.fields}
    exact = {field.name: field for field in form.fields}
    # Before the name of a field, a comma or a space separates answers as well.
    names = "|".join(re.escape(name) for name in exact)
    if re.match(rf"(?i)(?:{names})\s*[=＝]", text):
        text = re.sub(rf"(?i)[,， ] ?(?=(?:{names}) ?[=＝])", ";", text)
    marks = [(m, exact.get(m[1].strip()) or fields.get(fold(m[1]))) for m in _NAMED.finditer(text)]
    known = [(mark, field) for mark, field in marks if field]
    if not known or known[0][0].start() > 0:
        if known and not marks[0][0].start():
            raise _unknown_name(form, marks[0][0][1])
        return {form.current.name: read_answer(form.current, text, today)}
    for mark, field in marks:
        # A misspelt name must not slip into the answer before it. On a new line it is just text.
        if field is None and mark[0][0] != "\n" and mark[1].strip().isidentifier():
            raise _unknown_name(form, mark[1])
    ends = [mark.start() for mark, _ in known[1:]] + [len(text.rstrip(";； \n"))]
    answers: dict[str, Value] = {}
    for (mark, field), end in zip(known, ends, strict=True):
        if field.name in answers:
            raise Problem("answer.named_twice", name=field.name)
        answers[field.name] = read_answer(field, text[mark.end() : end].rstrip(";； "), today)
    return answers


def _unknown_name(form: Form, name: str) -> Problem:
    names = ", ".join(field.name for field in form.fields)
    return Problem("answer.unknown_name", name=name.strip(), names=names)


def read_answer(field: Field, text: str, today: date) -> Value:
    text = text.strip()
    word = fold(text).strip(_WRAPPING)
    if not text or (word in spellings("typed.skip") and not _matches(field.options, text)):
        if field.skippable:
            return field.default
        if not text or field.type not in ("text", "textarea"):
            raise Problem("answer.required", label=shorten(field.label, 80))
    match field.type:
        case "text" | "textarea":
            return text
        case "date":
            return read_date(word, today).isoformat()
        case "checkbox" | "confirm":
            if word not in spellings("typed.yes") | spellings("typed.no"):
                raise Problem("answer.expected_yes_no")
            return word in spellings("typed.yes")
        case "select":
            return field.options[choose(field.options, text)]
        case "checkbox_group":
            if word in spellings("typed.none") and not _matches(field.options, text):
                return several(field, ())
            if word in spellings("typed.all") and not _matches(field.options, text):
                return list(field.options)
            return several(field, _choose_several(field.options, text))


def several(field: Field, indexes: Sequence[int]) -> list[str]:
    if field.required and not indexes:
        raise Problem("answer.pick_at_least_one")
    return [field.options[index] for index in sorted(set(indexes))]


@functools.lru_cache(maxsize=64)
def numbered(options: tuple[str, ...]) -> bool:
    """Whether a number stands for a position. Among options that are numbers it cannot."""
    return not any(
        option.strip().isdecimal() and fold(option) != str(position)
        for position, option in enumerate(options, 1)
    )


def choose(options: Sequence[str], text: str) -> int:
    found = _matches(options, text)
    number = fold(text).strip(_WRAPPING + "#()")
    if not found and numbered(tuple(options)) and re.fullmatch(r"[0-9]{1,4}", number):
        found = [int(number) - 1] if 1 <= int(number) <= len(options) else []
    if len(found) != 1:
        listed = shorten(", ".join(options), 600)
        raise Problem("answer.expected_option", given=shorten(text, 60), options=listed)
    return found[0]


def _matches(options: Sequence[str], text: str) -> list[int]:
    """The options that the text names, by the strictest comparison that finds any."""
    for form in (str.strip, fold, _letters):
        if (wanted := form(text)) and (found := _index(tuple(options), form).get(wanted)):
            return found
    return []


@functools.lru_cache(maxsize=64)
def _index(options: tuple[str, ...], form: Callable[[str], str]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for position, option in enumerate(options):
        index.setdefault(form(option), []).append(position)
    return index


def _letters(text: str) -> str:
    """Without accents, emoji and the punctuation around it: "cafe" names "☕ Café!"."""
    parts = unicodedata.normalize("NFKD", fold(text))
    kept = "".join(c for c in parts if unicodedata.category(c) not in ("Mn", "So", "Cf"))
    return kept.strip(_WRAPPING)


def _choose_several(options: Sequence[str], text: str) -> list[int]:
    parts = _SEPARATORS.split(unicodedata.normalize("NFKC", text))
    parts = [part for part in parts if part.strip()]
    longest = min(10, 1 + max(len(_SEPARATORS.findall(fold(option))) for option in options))
    if len(text.split()) + len(parts) > _MAX_WORDS:
        return [choose(options, text)]
    chosen: list[int] = []
    start = 0
    while start < len(parts):
        # An option may itself hold a separator, so the longest run that names one wins.
        for end in range(min(len(parts), start + longest), start, -1):
            run = _bare("".join(parts[start:end]))
            if found := _index(tuple(options), _bare).get(run):
                chosen.append(found[0] if len(found) == 1 else choose(options, parts[start]))
                break
        else:
            chosen += _choose_words(options, parts[start])
        start = end
    return chosen


def _bare(text: str) -> str:
    return "".join(_SEPARATORS.sub("", fold(text)).split())


def _choose_words(options: Sequence[str], text: str) -> list[int]:
    """One option, or several such as "1 3" and "tea and cake"."""
    if _matches(options, text):
        return [choose(options, text)]
    if span := re.fullmatch(r"([0-9]{1,3}) ?[-–~] ?([0-9]{1,3})", fold(text)):
        first, last = (choose(options, end) for end in span.groups())
        if first < last:
            return list(range(first, last + 1))
    joiners = "|".join(map(re.escape, sorted(spellings("typed.and"))))
    chosen = []
    for phrase in re.split(rf"(?<![a-z])(?:{joiners})(?![a-z])", fold(text)):
        words = [phrase] if _matches(options, phrase) else phrase.split()
        chosen += [choose(options, word) for word in words]
    return chosen
