"""Logging to standard error, without secrets."""

import logging

from gateway.config.model import Config
from runtime.redact import Redactor


class _Redacting(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


def start_logging(config: Config, quiet: bool) -> None:
    """`quiet` keeps all but errors from breaking into a chat on the terminal."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting(config.redact))
    logging.basicConfig(handlers=[handler], level=logging.ERROR if quiet else logging.WARNING)
    if not quiet:
        for package in ("channels", "gateway", "runtime"):
            logging.getLogger(package).setLevel(logging.INFO)
