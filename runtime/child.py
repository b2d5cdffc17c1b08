"""Runs a function in a process of its own, since untrusted input can make it crash or hang."""

import asyncio
import contextlib
import importlib
import os
import resource
import signal
import sys
import typing
import weakref
from collections.abc import Callable, Hashable
from typing import TypeVar

import msgspec

A = TypeVar("A")
R = TypeVar("R")

SECONDS = 30
_MAX_MEMORY = 2 << 30
_PASSED = ("HOME", "FONTCONFIG_FILE")  # which say where fonts are; no secret is passed
_CHILDREN = asyncio.Semaphore(4)
_SHARES = weakref.WeakValueDictionary[Hashable, asyncio.Semaphore]()


class Unworkable(Exception):
    """The input's fault, as a clause such as "it is damaged"."""


async def in_child(function: Callable[[A], R], argument: A, whose: Hashable = None) -> R:
    """`function` is a module's own, and its type hints say how its data travels.

    Calls with the same `whose` get half of the processes at most, so that others need not wait.
    """
    environment = {name: os.environ[name] for name in _PASSED if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
    command = (sys.executable, "-P", "-m", __name__, function.__module__, function.__name__)
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    async with _SHARES.setdefault(whose, asyncio.Semaphore(2)), _CHILDREN:
        child = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=nowhere, env=environment
        )
        try:
            async with asyncio.timeout(SECONDS):
                output, _ = await child.communicate(msgspec.msgpack.encode(argument))
            problem, result = msgspec.msgpack.decode(output, type=tuple[str, msgspec.Raw])
        except (TimeoutError, msgspec.DecodeError):
            raise Unworkable("it is too complex") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                child.kill()
            await child.communicate()  # its place is free only once it is gone
    if problem:
        raise Unworkable(problem)
    kind: type[R] = typing.get_type_hints(function)["return"]
    return msgspec.msgpack.decode(result, type=kind)


def _serve(module: str, name: str) -> None:
    # Not RLIMIT_AS: the engine that lays out charts reserves 32 GB of addresses.
    with contextlib.suppress(ValueError, OSError):  # macOS may refuse
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.alarm(SECONDS + 1)  # in case its parent is killed
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)  # what a library prints is no part of the answer
        try:
            function = getattr(importlib.import_module(module), name)
            kind = next(iter(typing.get_type_hints(function).values()))
            outcome = ("", function(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=kind)))
        except Unworkable as error:
            outcome = (str(error), None)
        except (MemoryError, RecursionError):
            outcome = ("it is too complex", None)
        except Exception as error:  # noqa: BLE001 - the process ends here
            outcome = (f"the work on it failed ({type(error).__name__})", None)
        answer.write(msgspec.msgpack.encode(outcome))
    os._exit(0)  # without waiting for libraries' threads


if __name__ == "__main__":
    # Under its real name, or `Unworkable` would not be the class that the function raises.
    importlib.import_module("runtime.child")._serve(*sys.argv[1:])
