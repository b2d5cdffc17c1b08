"""Logging to standard error, with turn ids, and without secrets or anyone's words."""

import logging
import re
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import json, to_builtins

from gateway.config.model import Config
from gateway.config.observing import ObservabilitySettings
from gateway.observing import discretion
from gateway.observing.events import Event
from gateway.observing.feed import current_turn

log = logging.getLogger(__name__)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


class _Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        self.settings = ObservabilitySettings()
        self.redact: Callable[[str], str] = str
        self.quiet = False

    def format(self, record: logging.LogRecord) -> str:
        frank, error = self.settings.log_content, record.exc_info and record.exc_info[1]
        message = self.redact(discretion.message(record, frank))
        trace = self.redact(discretion.trace(error, frank)) if error else ""
        turn = current_turn.get()
        fields = ({"turn": turn} if turn else {}) | getattr(record, "fields", {})
        if self.settings.log_format == "text":
            line = " ".join([message, *(f"{name}={value}" for name, value in fields.items())])
            # Whatever a line quotes, it cannot pass for another line or steer a terminal.
            line = _CONTROL.sub("\ufffd", f"{line}\n{trace}".rstrip()).replace("\n", "\n  ")
            return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {record.levelname} {line}"
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _encodable(message),
        }
        return json.encode(
            entry | fields | ({"traceback": _encodable(trace)} if trace else {})
        ).decode()


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """The default would print the record's arguments as they are."""
        if record.args:
            lost = f"A line could not be logged at {record.filename}:{record.lineno}"
            self.emit(logging.makeLogRecord({"name": __name__, "levelname": "ERROR", "msg": lost}))


_formatter = _Formatter()


def start_logging(config: Config, quiet: bool) -> None:
    """`quiet` keeps all but errors from breaking into a chat on the terminal."""
    handler = _Handler()
    handler.setFormatter(_formatter)
    logging.basicConfig(handlers=[handler], level=logging.ERROR if quiet else logging.WARNING)
    logging.captureWarnings(True)  # they quote values too
    _formatter.quiet = quiet
    follow(config.observability, config.redact)


def follow(settings: ObservabilitySettings, redact: Callable[[str], str]) -> None:
    _formatter.settings, _formatter.redact = settings, redact
    for package in discretion.OURS:
        level = "ERROR" if _formatter.quiet else settings.log_level.upper()
        logging.getLogger(package).setLevel(level)


def log_event(event: Event) -> None:
    fields = {name: value for name, value in to_builtins(event).items() if value not in (None, "")}
    del fields["at"]
    if "seconds" in fields:
        fields["seconds"] = round(fields["seconds"], 3)
    log.info("%s", fields.pop("event"), extra={"fields": fields})


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
