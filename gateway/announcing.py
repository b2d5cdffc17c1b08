"""The messages that a step's entries cause."""

from collections.abc import Sequence

from msgspec import json, structs

from channels.catalogue import Problem, shorten, voice
from channels.markdown.blocks import CODE, Block, Paragraph, Span, plain
from gateway import spending
from gateway.access import Seat, language_of_account, resume_seat
from gateway.automation import endings, progress
from gateway.config.model import Config
from gateway.store import chats, outbox
from gateway.store.conversations import Brief
from gateway.store.database import Tx
from gateway.store.outbox import File, Post
from gateway.store.turns import Turn
from gateway.uploads import kind_of
from runtime.entries import Ended, Entry, Reply, Result


class Herald:
    """For one step. Of an errand, the chat gets only files and what an order posts."""

    def __init__(
        self, tx: Tx, config: Config, seat: Seat | None, turn: Turn, brief: Brief | None
    ) -> None:
        self._tx, self._config, self._seat, self._turn, self._brief = tx, config, seat, turn, brief
        channel = "" if seat else chats.get(tx, turn.chat_id).channel
        self._language = (
            seat.language if seat else language_of_account(tx, config, channel, turn.account)
        )
        self._words = voice(self._language)

    def announce(self, added: Sequence[Entry], notices: Sequence[Problem], over: bool) -> None:
        words, turn = self._words, self._turn
        lines = [words.line(notice.key, **notice.values) for notice in notices]
        answer, failure = "", None
        stopped_short = any(isinstance(entry, Ended) for entry in added)
        if over and (stopped_short or turn.ordered):  # the card settles before the answer comes
            endings.stop_children(self._tx, turn)
            progress.close(self._tx, turn, [words.line("turn.ended_early")] * stopped_short)
        for entry in added:
            match entry:
                case Reply() if entry.text:
                    answer = entry.text
                    if not self._brief:
                        self._post(Post(markdown=entry.text), turn.slot)
                    if entry.cut_off and not entry.calls:
                        lines.append(words.line("turn.cut_off"))
                        answer += f"\n\n{words.text('delegation.cut_off')}"
                case Result():
                    answer = entry.text
                    self._hand_over(entry)
                case Ended():
                    failure = entry.reason
                    lines += self._explanation(entry)
        if not self._brief:
            if lines:
                self._post(Post(blocks=list[Block](lines)), turn.slot if failure else None)
        elif over:
            answer = "\n".join(plain(line.spans) for line in lines) if failure else answer
            tx, config = self._tx, self._config
            seat = self._seat or resume_seat(tx, config, chats.get(tx, turn.chat_id), turn.account)
            endings.finish(tx, config, seat, turn, self._brief, answer, failure)

    def _hand_over(self, result: Result) -> None:
        for post in json.decode(result.posts, type=list[Post]) if result.posts else ():
            self._post(post)
        for file in result.files:
            self._post(
                Post(file=File(file.name, self._language, file.ref, kind=kind_of(file.name)))
            )

    def _explanation(self, ended: Ended) -> list[Paragraph]:
        words, seat = self._words, self._seat
        if ended.reason in ("stopped", "scope"):  # those are said otherwise
            return []
        if ended.reason == "budget" and seat:
            why = spending.refuse(self._tx, seat)
            return [words.line(why.key, **why.values)]
        lines = [words.line(f"failure.{ended.reason}", steps=self._config.defaults.max_steps)]
        # A provider's own words can name the operator's account.
        if ended.detail and seat and seat.trust == "owner" and not seat.chat.is_group:
            lines.append(words.line("turn.detail", detail=Span(shorten(ended.detail, 300), CODE)))
        return lines

    def _post(self, post: Post, slot: str | None = None) -> None:
        post = structs.replace(post, turn=self._turn.id)
        outbox.add(self._tx, self._turn.chat_id, post, reply_to=self._turn.reply_to, slot=slot)
