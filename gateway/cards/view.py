"""Draws a card as blocks and buttons."""

import json
import unicodedata
from datetime import date

from channels.catalogue import Voice, voice
from channels.forms import dialogue
from channels.markdown.blocks import BOLD, CODE, ITALIC, Block, Code, Paragraph, Span, restyled
from channels.protocol import Button, Keyboard
from gateway.cards.kinds import Approval, Face, Knock, Picker, Question

DENY, APPROVE, ALLOW = range(3)


def draw(face: Face, buttons: bool, today: date) -> tuple[list[Block], Keyboard]:
    words = voice(face.language)
    blocks = _subject(face, words)
    if outcome := face.outcome:
        verdict = words.spans(f"outcome.{outcome.kind}")
        by = words.spans("outcome.by", name=outcome.by) if outcome.by else []
        return [*blocks, Paragraph(verdict + by)], ()
    blocks += _request(face, words, buttons)
    if face.asked:
        asked = words.spans("hint.group", name=face.asked, code=Span(face.code, CODE))
        blocks.append(Paragraph(restyled(asked, ITALIC)))
    return blocks, _keys(face, words, today) if buttons else ()


def title(face: Face) -> str:
    body = face.body
    if isinstance(body, Approval | Knock):
        return body.tool if isinstance(body, Approval) else body.name
    return body.form.title


def _subject(face: Face, words: Voice) -> list[Block]:
    """What stays on screen once the card is settled."""
    match body := face.body:
        case Question() | Picker():
            return dialogue.summary(body.form, words)
        case Approval():
            heading = words.spans("card.approval", tool=Span(body.tool, CODE))
            above: list[Block] = [words.line("card.arguments_above")]
            shown = above if body.arguments is None else arguments(body.arguments)
            return [Paragraph(restyled(heading, BOLD)), *shown]
        case Knock():
            key = "card.knock_group" if body.is_group else "card.knock"
            name, address = Span(visible(body.name), CODE), Span(body.address, CODE)
            return [words.line(key, name=name, id=address)]


def _request(face: Face, words: Voice, buttons: bool) -> list[Block]:
    match body := face.body:
        case Question():
            return dialogue.question(body.form, words, buttons)
        case Picker():
            lines = dialogue.option_lines(body.form, buttons)
            hint = words.spans("hint.picker", command=Span(f"/{body.setting}", CODE))
            return [Paragraph([Span("\n".join(lines))]), Paragraph(restyled(hint, ITALIC))]
        case Approval():
            hint = words.spans("hint.approval")
        case Knock():
            yes, no = (Span(f"/{verb} {face.code}", CODE) for verb in ("approve", "deny"))
            hint = words.spans("hint.knock", approve=yes, deny=no)
    return [Paragraph(restyled(hint, ITALIC))]


def _keys(face: Face, words: Voice, today: date) -> Keyboard:
    if isinstance(face.body, Question | Picker):
        return dialogue.Keys(face.id, face.body.form, words).rows(today)
    approve = Button(words.text("button.approve"), f"{face.id}:{APPROVE}", "yes")
    rows = [[approve, Button(words.text("button.deny"), f"{face.id}:{DENY}", "no")]]
    if isinstance(face.body, Approval):
        rows.append([Button(words.text("button.allow"), f"{face.id}:{ALLOW}")])
    return rows


def arguments(encoded: str) -> list[Block]:
    """Each under its name, with text as it will be used rather than as JSON spells it."""
    blocks: list[Block] = []
    for name, value in _named(encoded):
        blocks += [Paragraph([Span(name)]), Code(value)]
    return blocks


def arguments_as_text(encoded: str) -> str:
    return "\n\n".join(f"{name}\n{value}" for name, value in _named(encoded)) + "\n"


def _named(encoded: str) -> list[tuple[str, str]]:
    named = []
    for name, value in json.loads(encoded).items():
        as_is = isinstance(value, str) and value.strip()  # blank text would show as nothing
        text = value if as_is else json.dumps(value, ensure_ascii=False)
        named.append((f"{visible(name)}:", visible(text)))
    return named


def visible(text: str) -> str:
    """Spells out the characters that could hide or reorder what a person is agreeing to."""
    hidden = {
        ord(character): character.encode("unicode_escape").decode()
        for character in set(text) - {"\n", "\t"}
        if unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp")
    }
    return text.translate(hidden)
