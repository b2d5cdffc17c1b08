"""`peergate config`."""

import argparse
import json

from gateway.config.load import load
from gateway.config.reference import page
from gateway.config.schema import for_editors
from gateway.home import Home


def check(home: Home, options: argparse.Namespace) -> None:
    load(home)
    print(f"{home.config} is valid." if home.config.exists() else "The variables are enough.")


def schema(home: Home, options: argparse.Namespace) -> None:
    print(json.dumps(for_editors(), indent=2))


def reference(home: Home, options: argparse.Namespace) -> None:
    print(page())
