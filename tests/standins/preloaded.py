"""What each forked gateway finds imported."""

import gc
import importlib.util
import os

from channels.catalogue import LANGUAGES, voice
from channels.settings import Section
from gateway import imports
from runtime.tools.tool import FunctionTool

gc.disable()
imports.install()
_channels = os.environ.get("PRELOAD_CHANNELS", "telegram").split()
for name in ("gateway.cli.serve", "alembic.command", "httpcore2", "runtime.providers.openai"):
    importlib.import_module(name)
importlib.import_module("runtime.providers.anthropic")
for name in ("gateway.cluster.member", "sqlalchemy.dialects.postgresql.psycopg"):
    importlib.import_module(name)
for name in _channels:
    if importlib.util.find_spec(f"channels.{name}.channel"):
        importlib.import_module(f"channels.{name}.channel")
for name in ("anyio._backends._asyncio", "encodings.idna", "gateway.store.migrate"):
    importlib.import_module(name)
for name in ("audit", "inspection", "names", "sign_ins", "survey", "traces"):
    importlib.import_module(f"gateway.store.{name}")

# What is worked out on first use, the same for every configuration.
for sdk, client in (("openai", "AsyncOpenAI"), ("anthropic", "AsyncAnthropic")):
    assert getattr(importlib.import_module(sdk), client)
    importlib.import_module(f"{sdk}._vendor.httpx_aiohttp.transport")
assert importlib.import_module("httpcore2").default_ssl_context
for language in LANGUAGES:
    voice(language)
for each in gc.get_objects():
    if type(each) is FunctionTool:
        assert each.schema
    elif type(each) is type(Section) and issubclass(each, Section):
        each.model_rebuild()
gc.freeze()
