"""Commands about the conversation and the person."""

from msgspec import structs

from channels.catalogue import Problem
from channels.events import Act, Message
from channels.markdown.blocks import CODE, Span
from gateway import queueing, scope
from gateway.desk import Desk, Handler
from gateway.store import conversations, inbox, leftovers, outbox, turns
from runtime.entries import Usage


def new(desk: Desk, message: Message) -> None:
    seat = desk.seat
    if seat.trust == "guest":
        raise Problem("access.guest")
    queueing.start_afresh(desk.tx, seat.chat.id, seat.person.id)
    desk.say("scope.new")
    if message.text or message.attachments:  # the first message of the new conversation
        queueing.enqueue(desk.reread(), message)


def order(name: str, for_guests: bool = False) -> Handler:
    def run(desk: Desk, message: Message) -> None:
        if desk.seat.trust == "guest" and not for_guests:
            raise Problem("access.guest")
        bare = structs.replace(message, quote=None, quoted_id="", opener_id="")
        queueing.enqueue(desk, bare, order=name)

    return run


def stop(desk: Desk, event: Act) -> None:
    seat = desk.seat
    whose = None if seat.trust == "owner" else seat.person.id
    busy = desk.shop.is_busy(seat.chat.id, whose)
    busy |= leftovers.any_elsewhere(desk.tx, seat.chat.id, whose)
    if event.ticket and not (seat.chat.is_group and whose):  # or a long answer would block the chat
        busy |= bool(
            outbox.drop(desk.tx, seat.chat.id, lambda post: bool(post.markdown or post.file))
        )
    if not queueing.stop(desk.tx, seat.chat.id, whose, seat.voice, busy):
        # On Slack each mention in a channel opens a thread of its own, this one too.
        elsewhere = turns.any_live(desk.tx, seat.peer.id, seat.person.id)
        desk.say("stop.elsewhere" if elsewhere else "stop.nothing")


def status(desk: Desk, message: Message) -> None:
    tx, chat = desk.tx, desk.seat.chat
    states = {turn.state for turn in turns.live(tx, chat.id)}
    current = chat.conversation_id
    queued = len(inbox.queue(tx, current)) if current else 0
    activity = "working" if states - {"waiting"} or queued else "waiting" if states else "idle"
    usage = conversations.usage(tx, current) if current else Usage()
    report = desk.seat.voice.line(
        "status.report",
        model=scope.current(desk, "model"),
        role=scope.current(desk, "role"),
        workspace=scope.current(desk, "workspace"),
        approval=scope.current(desk, "approval"),
        activity=desk.seat.voice.text(f"status.{activity}"),
        queued=queued,
        input=f"{usage.input:,}",
        cached=f"{usage.cached:,}",
        output=f"{usage.output:,}",
    )
    desk.show([report, *(line for kit in desk.shop.kits for line in kit.status(tx, desk.seat))])


def whoami(desk: Desk, message: Message) -> None:
    seat = desk.seat
    desk.say(
        "status.whoami_in_group" if seat.chat.is_group else "status.whoami",
        name=seat.person.label,
        id=Span(f"{seat.chat.channel}:{seat.person.account}", CODE),
        trust=seat.voice.text(f"trust.{seat.trust}"),
        group=Span(f"{seat.chat.channel}:{seat.chat.address}", CODE),
    )
