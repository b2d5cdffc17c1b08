"""A model for scheduled jobs, and a way to change what a gateway has stored about them."""

import json

from .models import call, say


def is_run(request):
    return "one run of a job" in request.system


def last_line(request):
    return request.user_text.rpartition("\n")[2]


def obedient(request):
    """Makes the call that `asks` describes and repeats its result. A run repeats its prompt."""
    if request.results:
        return say(f"Result: {request.results[0]}")
    line = last_line(request)
    if line.startswith("{"):
        arguments = json.loads(line)
        return call(arguments.pop("tool"), **arguments)
    return say(f"{'Ran' if is_run(request) else 'You said'}: {line}")


def calling(tool, **arguments):
    return json.dumps({"tool": tool, **arguments})


def asks(person, tool="schedule", within=None, **arguments):
    text = calling(tool, **arguments)
    return person.mentions(text, within) if within else person.says(text)


def alter(gateway, sql, rows=((),)):
    gateway.alter(sql, rows)


async def after_a_break(gateway, days, **changes):
    """Restart as if it had been down for so long."""
    await gateway.delivered()
    gateway.kill()
    alter(gateway, f"UPDATE schedules SET next_at = next_at - {days * 86400}")
    await gateway.start(**changes)
