"""Leads a first start into the wizard, which is imported only then."""

import sys

from gateway.config.load import NoModel
from gateway.home import Home


def ask_for_key(home: Home, offers_channels: bool = True) -> None:
    if not sys.stdout.isatty():
        raise NoModel(home)
    from gateway.cli.setup import first_start

    first_start(home, offers_channels)
