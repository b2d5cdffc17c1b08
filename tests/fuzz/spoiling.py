"""Valid JSON with something wrong in it."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

MISSING = object()
DEEP = "<deep>"  # in text, stands for more nesting than a parser takes
_NESTED = "<nested>"
_VALUES = [MISSING, None, True, 0, -1, 1.5, 2**31, 2**64, 10**400, float("inf"), float("nan")]
_VALUES += ["", " ", "0", "-1", "²", "9" * 5000, "a b", "\0", "\ud83d", "http://[", "../..", "{"]
_VALUES += [[], [None], [[]], ["a"], [{}], {}, {"": None}, {"\ud83d": "\0"}, _NESTED]
_EDITS = [lambda old: [old], lambda old: f"{old}\0", lambda old: f"{old}\udc00", str]


def spoilers(*more):
    """Each is up to three changes: a place, counted round the document, and what goes there."""
    change = st.tuples(st.integers(0, 9999), st.sampled_from([*_VALUES, *_EDITS, *more]))
    return st.lists(change, min_size=1, max_size=3)


def spoiled(document, changes):
    document = json.loads(json.dumps(document))
    for position, value in changes:
        if places := list(_places(document)):
            holder, key = places[position % len(places)]
            if value is MISSING:
                del holder[key]
            else:
                holder[key] = value(holder[key]) if callable(value) else _copy(value)
    return document


def _copy(value):
    return json.loads("[" * 200 + "]" * 200 if value is _NESTED else json.dumps(value))


def _places(node, depth=0):
    if isinstance(node, dict | list) and depth < 12:
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _places(node[key], depth + 1)


def written(document):
    return json.dumps(document).replace(f'"{DEEP}"', "[" * 20_000 + "]" * 20_000)


def examples(strategy, share):
    """Drawn beforehand, for a running gateway. `share` is of the usual number."""
    drawn = []

    @settings(max_examples=int(settings().max_examples * share))
    @given(strategy)
    def draw(example):
        drawn.append(example)

    draw()
    return drawn
