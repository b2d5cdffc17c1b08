"""What the MCP tests share: servers, and a model that makes whatever call a person types."""

import contextlib
import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from .gateway import START_PATIENCE
from .models import raw_call, say
from .serving import until

HERE = Path(__file__).parent
EVERYTHING = "@modelcontextprotocol/server-everything"
VERSION = "2026.8.31"
# That server listens on every interface, and has no setting against it.
_LOOPBACK = """
const { Server } = require("net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, ready) {
    return listen.call(this, port, "127.0.0.1", ready);
};
"""


def install_everything(cache):
    """The command that runs it, less the transport's name."""
    assert shutil.which("npm"), "The MCP tests need Node.js and npm."
    folder = cache.mkdir(f"mcp-everything-{VERSION}")
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (preload := folder / "loopback.cjs").exists():
            quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--ignore-scripts"]
            command = ["npm", "install", "--prefix", folder, *quiet, f"{EVERYTHING}@{VERSION}"]
            subprocess.run(command, check=True)
            preload.write_text(_LOOPBACK)
    script = folder / "node_modules" / EVERYTHING / "dist/index.js"
    return [shutil.which("node"), "--require", str(preload), str(script)]


def program(*command, **settings):
    return {"command": str(command[0]), "args": list(map(str, command[1:]))} | settings


def standin(*arguments, **settings):
    return program(sys.executable, "-IS", HERE / "mcp_server.py", *arguments, **settings)


@contextlib.asynccontextmanager
async def listening(command, port):
    def is_up():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    env = {"PATH": os.environ["PATH"], "PORT": str(port)}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            await until(is_up, START_PATIENCE)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


def obey(request):
    if request.turns[-1][0] == "result" or request.results:
        return say("Result: done")
    order = request.user_text.partition("CALL ")[2].partition("\n")[0]
    return raw_call(*order.split(" ", 1)) if order else say("Hello")


def orders(person, name, /, chat=None, **arguments):
    text = f"CALL {name} {json.dumps(arguments)}"
    person.mentions(text, chat) if chat else person.says(text)


async def result(model, chat):
    await chat.sees("Result: done")
    return model.requests[-1].results[0]


async def serve(gateway, model, approval="off", **servers):
    """Start, and wait until each server has listed its tools."""
    model.respond = obey
    await gateway.start(mcp=servers, defaults={"approval": approval})
    for name in [name for name, table in servers.items() if not table.get("sandbox")]:
        await until(lambda name=name: f"MCP server {name}: " in gateway.output, START_PATIENCE)


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
