"""Presses, modals and application commands: each is an event, and needs a response in 3 s."""

from discord import InteractionResponseType as Response
from discord import InteractionType, MessageFlags

from channels import events
from channels.discord import components, wire
from channels.discord.api import Json
from channels.discord.render import content
from channels.events import Chat, Sender, clean
from channels.markdown.blocks import CODE, Paragraph, Span
from channels.markdown.split import utf16_units
from channels.protocol import Receipt

# No text can ping, and Discord fetches no address that a model wrote.
QUIET: Json = {
    "allowed_mentions": {"parse": [], "replied_user": False},
    "flags": MessageFlags.suppress_embeds.flag,
}


def typed(interaction: wire.Interaction) -> str:
    return clean(" ".join(str(option.value) for option in interaction.data.options))


def event_of(interaction: wire.Interaction, chat: Chat, sender: Sender) -> events.Act | None:
    key, data, kind = interaction.id, interaction.data, interaction.type
    if kind == InteractionType.application_command.value:
        text = f"/{clean(data.name)} {typed(interaction)}".strip()
        return events.Message(key=key, chat=chat, sender=sender, id=key, text=text)
    submitted = kind == InteractionType.modal_submit.value
    if not (submitted or kind == InteractionType.component.value):
        return None
    return events.Press(
        key=key,
        chat=chat,
        sender=sender,
        message_id=interaction.message.id if interaction.message else "",
        data=clean(data.custom_id),
        values=components.values(data.components) if submitted else None,
    )


def response(interaction: wire.Interaction, receipt: Receipt) -> Json:
    """Answers and redrawn cards follow as ordinary messages, which outlive a restart."""
    if interaction.type == InteractionType.application_command.value:
        # Whoever sees a response can open the command's arguments, and those may be a code.
        return _privately(Span(f"/{interaction.data.name}", CODE))
    if receipt.sheet:
        return {"type": Response.modal.value, "data": components.modal(receipt.sheet)}
    if receipt.notice:
        return _privately(Span(components.cut(receipt.notice, 900)))  # escapes can double it
    return {"type": Response.deferred_message_update.value}


def suggestions(values: list[str]) -> Json:
    choices = [{"name": value, "value": value} for value in values if utf16_units(value) <= 100]
    return {"type": Response.autocomplete_result.value, "data": {"choices": choices[:25]}}


def _privately(text: Span) -> Json:
    flags = QUIET["flags"] | MessageFlags.ephemeral.flag
    data = QUIET | {"content": content([Paragraph([text])]), "flags": flags}
    return {"type": Response.channel_message.value, "data": data}
