"""Plays the gateway for the isolation tests, as whichever user starts it.

It needs only the standard library and the sandbox's own packages. Each request on standard input
is a command with its workspace and limits.
"""

import asyncio
import pickle
import sys

from runtime.sandbox.job import Limits
from runtime.sandbox.launch import Sandbox
from runtime.sandbox.session import Session
from runtime.web.guard import Guard


async def run(sandbox, command, workspace, limits, allow, seconds):
    sandbox.limits, sandbox._guard = limits, Guard(allow or ())
    options = {"seconds": seconds, "max_output": 1 << 20, "interactive": False}
    session = await Session.start(sandbox, command, workspace, network=allow is not None, **options)
    ending = await session.ended
    return session.take(), *ending


if __name__ == "__main__":
    sandbox = Sandbox([sys.argv[1]], Limits(), Guard())
    while sys.stdin.buffer.peek(1):
        pickle.dump(asyncio.run(run(sandbox, *pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
        sys.stdout.flush()
