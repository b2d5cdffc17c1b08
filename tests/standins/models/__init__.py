"""One scripted model behind both the OpenAI and the Anthropic wire format."""

from .script import call, cut_off, error, hold, raw, raw_call, reply, say
from .server import Model

__all__ = ["Model", "call", "cut_off", "error", "hold", "raw", "raw_call", "reply", "say"]
