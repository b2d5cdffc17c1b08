"""Tells apart the agents of a tree, which all call the same model."""

import json

from .models import say

_PARTS = {
    "Another agent has given you a task": "child",
    "You plan work": "planner",
    "You do one step": "worker",
    "You check whether": "checker",
    "You write the answer": "reporter",
    "You summarise": "summariser",
}


def part(request):
    return next((name for sign, name in _PARTS.items() if sign in request.system), "chat")


def last_line(request):
    """Of the newest message: a child's task, or a worker's step."""
    return request.user_text.rpartition("\n")[2]


def asked(model, name):
    return [request for request in model.requests if part(request) == name]


def cast(model, **parts):
    """Each part is a function of the request, or a list of replies. The chat echoes by default."""
    parts = {"chat": model.respond} | parts

    def respond(request):
        plays = parts[part(request)]
        return plays(request) if callable(plays) else plays.pop(0)

    model.respond = respond


def _todo(tasks):
    return [{"title": task.title(), "task": task} for task in tasks]


def todo(*tasks):
    return say(json.dumps({"todo": _todo(tasks)}))


def verdict(answer, *tasks, done=None):
    done = not tasks if done is None else done
    return say(json.dumps({"done": done, "answer": answer, "todo": _todo(tasks)}))


def steps(**needs):
    """Each step is named for its task, and needs those in a string such as "a b"."""
    nodes = [
        {"id": name, "title": name.title(), "task": name, "needs": needed.split()}
        for name, needed in needs.items()
    ]
    return say(f"```json\n{json.dumps({'steps': nodes})}\n```")
