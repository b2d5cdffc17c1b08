"""Draws a card as blocks, and as whatever controls the chat has."""

import json
import unicodedata
from datetime import date
from typing import NamedTuple

from channels.catalogue import Voice, shorten, voice
from channels.forms import dialogue
from channels.forms.fields import Form
from channels.forms.keys import Action, Keys, label_for
from channels.forms.sheets import sheet_for
from channels.forms.widgets import Button, Keyboard, Sheet
from channels.markdown.blocks import BOLD, CODE, ITALIC, OWN, Block, Code, Paragraph, Span, restyled
from channels.protocol import Capabilities
from gateway.cards.kinds import Approval, Asking, Choice, Face, Knock, Menu, Merge, Picker, Question

DENY, APPROVE, ALLOW = range(3)


class Drawn(NamedTuple):
    blocks: list[Block]
    buttons: Keyboard = ()
    sheet: Sheet | None = None


def draw(face: Face, can: Capabilities, today: date) -> Drawn:
    words, body = voice(face.language), face.body
    origin: list[Block] = [_hint(words, "hint.errand", label=face.errand)] if face.errand else []
    blocks = _subject(face, words)
    if outcome := face.outcome:
        verdict = words.spans(f"outcome.{outcome.kind}")
        by = words.spans("outcome.by", name=outcome.by) if outcome.by else []
        brief = isinstance(body, Approval) and not can.edits  # its arguments are still on screen
        return Drawn([*origin, *blocks[: 1 if brief else None], Paragraph(verdict + by)])
    if isinstance(body, Asking):
        request = _form(face, body.form, words, can, today)
    else:
        request = _decision(face, words, can)
    blocks += request.blocks
    if face.asked:
        blocks.append(_hint(words, "hint.group", name=face.asked, code=Span(face.code, CODE)))
    elif face.errand and isinstance(body, Question) and _is_typed(body.form, can):
        # Once the chat has gone on, as it has when a held card arrives, bare words are no answer.
        blocks.append(_hint(words, "hint.later", command=command(f"/answer {face.code}")))
    return request._replace(blocks=origin + blocks)


def _is_typed(form: Form, can: Capabilities) -> bool:
    return not can.buttons or form.current.type in ("text", "textarea")


def command(text: str) -> Span:
    return Span(text, CODE | OWN)


def title(face: Face) -> str:
    body = face.body
    if isinstance(body, Knock | Merge):
        return body.name
    name = body.tool if isinstance(body, Approval) else body.form.title
    return f"{name} – {face.errand}" if face.errand else name


def _subject(face: Face, words: Voice) -> list[Block]:
    """What stays on screen once the card is settled."""
    match body := face.body:
        case Question() | Picker() | Menu():
            return dialogue.summary(body.form, words, labelled=not isinstance(body, Menu))
        case Approval():
            heading = words.spans("card.approval", tool=Span(body.tool, CODE))
            above: list[Block] = [words.line("card.arguments_above")]
            shown = above if body.arguments is None else arguments(body.arguments)
            if body.asker:
                heading += words.spans("card.for", name=Span(visible(body.asker), CODE))
            return [Paragraph(restyled(heading, BOLD)), *shown]
        case Merge():
            account = Span(f"{body.channel}:{body.account}", CODE)
            return [
                words.line(
                    "link.card" if body.name else "link.nameless_card",
                    name=Span(visible(body.name), CODE),
                    id=account,
                )
            ]
        case Knock():
            key = "card.knock_group" if body.is_group else "card.knock"
            name, address = Span(visible(body.name), CODE), Span(body.address, CODE)
            return [words.line(key, name=name, id=address)]


def _form(face: Face, form: Form, words: Voice, can: Capabilities, today: date) -> Drawn:
    keys = Keys(face.id, form, words, can.buttons, can.edits) if can.buttons else None
    rows = keys.rows(today, numbers=isinstance(face.body, Choice)) if keys else ()
    listed = keys.listed if keys else range(len(form.current.options))
    if isinstance(face.body, Choice):
        typed = face.body.setting if isinstance(face.body, Picker) else f"answer {face.code}"
        hint = _hint(words, "hint.picker", command=command(f"/{typed}"))
        return Drawn([*dialogue.option_list(form, listed), hint], rows)
    sheet = sheet_for(face.id, form, words, can.sheets)
    if not (sheet and keys and can.sheets):
        return Drawn(dialogue.question(form, words, listed), rows)
    hint = _hint(words, "hint.sheet", label=shorten(form.current.label, 80))
    cancel = keys.named("cancel", Action.CANCEL)
    if not can.sheets.dialog:
        return Drawn([hint], [[cancel]], sheet)
    labels = dialogue.lines_of([f"• {item.label}" for item in sheet.inputs])  # a dialog cuts them
    return Drawn([*labels, hint], [[keys.named("open", Action.OPEN, style="yes"), cancel]])


def _decision(face: Face, words: Voice, can: Capabilities) -> Drawn:
    hints: list[Block]
    if isinstance(face.body, Approval) and not (face.body.asker or face.errand):
        hints = [_hint(words, "hint.approval")]
    else:
        yes, no = (command(f"/{verb} {face.code}") for verb in ("approve", "deny"))
        hints = [_hint(words, "hint.knock", approve=yes, deny=no)]
    if isinstance(face.body, Approval) and face.body.scope:
        hints.append(_hint(words, "hint.scope", scope=Span(visible(face.body.scope), CODE)))
    if not can.buttons:
        return Drawn(hints)
    approve = Button(words.text("button.approve"), f"{face.id}:{APPROVE}", "yes")
    rows = [[approve, Button(words.text("button.deny"), f"{face.id}:{DENY}", "no")]]
    if isinstance(face.body, Approval):
        rows.append([Button(label_for(words, "allow", can.buttons), f"{face.id}:{ALLOW}")])
    return Drawn(hints, rows)


def _hint(words: Voice, key: str, /, **values: object) -> Paragraph:
    return Paragraph(restyled(words.spans(key, **values), ITALIC))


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
