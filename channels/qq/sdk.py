"""The parts of qq-botpy that are safe to use: its routes, request bodies and intents.

Its client checks no TLS certificate, loses error codes, writes a log file and moves past an event
before it is stored. So `api.py` carries its requests, and `session.py` holds the socket.
"""

import logging

# The import adds a handler to a root logger that has none, which would then print unredacted.
logging.root.addHandler(_placeholder := logging.NullHandler())
try:
    from botpy.api import BotAPI
    from botpy.flags import Intents
    from botpy.http import Route
finally:
    logging.root.removeHandler(_placeholder)

__all__ = ["BotAPI", "Intents", "Route"]
