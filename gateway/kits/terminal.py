"""The terminal kit."""

import weakref

from gateway.config.model import Config
from gateway.home import Home
from gateway.kits.kit import Kit
from runtime.sandbox.job import Kind, Limits
from runtime.sandbox.launch import Sandbox
from runtime.web.guard import Guard

_KINDS: tuple[Kind, ...] = ("bubblewrap", "landlock")
_SANDBOXES: weakref.WeakValueDictionary[Home, Sandbox] = weakref.WeakValueDictionary()


def sandbox_of(home: Home, config: Config) -> Sandbox:
    """Kits share one, so the machine is probed once."""
    settings = config.sandbox
    sandbox = Sandbox(
        [kind for kind in _KINDS if settings.kind in ("auto", kind)],
        Limits(settings.memory_mb << 20, settings.processes, settings.workspace_mb << 20),
        Guard(getattr(config.web, "allow", ())),
        [home.path, *(workspace.path for workspace in config.workspaces)],
    )
    return _SANDBOXES.setdefault(home, sandbox)


class Terminal(Kit):
    pass
