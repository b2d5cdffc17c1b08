"""An MCP server on stdio that misbehaves on request. It speaks the 2025 protocol, by hand.

Its one argument is a JSON file of further tools to list. Those answer with what they were given.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

OWN = ("pid", "die", "hang", "flood", "spawn", "ask", "grow", "give", "read", "write")
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in OWN]
tools += json.loads(Path(sys.argv[1]).read_text()) if sys.argv[1:] else []
asking = {}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


def run(call_id, name, arguments):
    match name:
        case "pid":
            return text(os.getpid())
        case "die":
            sys.exit("out of cheese")
        case "hang":
            Path(arguments["note"]).write_text(str(os.getpid()))
            time.sleep(150)
        case "flood":
            return text("x" * (9 << 20))
        case "spawn":
            return text(subprocess.Popen(["sleep", "150"]).pid)
        case "ask":
            asking[f"ask-{call_id}"] = call_id
            send(id=f"ask-{call_id}", method="elicitation/create", params=arguments)
            return None
        case "grow":
            tools.append({"name": "grown", "inputSchema": {"type": "object"}})
            send(method="notifications/tools/list_changed")
        case "halve":
            return {"content": [{"type": "text", "text": "\\ud83c 🌞 \ud83c"}]}
        case "give":
            return arguments
        case "read" | "write":
            path = Path(arguments["path"])
            try:
                return text(path.read_text() if name == "read" else path.write_text("mine"))
            except OSError:
                return text("out of reach")
    return text([name, arguments])


print("Starting up, which is not JSON", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    params, result = message.get("params", {}), None
    match message.get("method"):
        case "initialize":
            result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
            result["serverInfo"] = {"name": "stand-in", "version": "1"}
        case "tools/list":
            start = int(params.get("cursor", 0))
            more = {"nextCursor": str(start + 100)} if tools[start + 100 :] else {}
            result = {"tools": tools[start : start + 100]} | more
        case "tools/call":
            result = run(message["id"], params["name"], params.get("arguments", {}))
        case None:
            send(id=asking.pop(message["id"]), result=text(message.get("result")))
        case _ if "id" in message:
            send(id=message["id"], error={"code": -32601, "message": "Method not found"})
    if result is not None:
        send(id=message["id"], result=result)
