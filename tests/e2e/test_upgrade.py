"""A home that a released version wrote opens whole. `released/` has a dump for each format."""

import contextlib
import json
import sqlite3
from pathlib import Path


async def test_the_first_format(gateway, model, telegram, ann, bob, olga):
    telegram.expect_refusal("message to edit not found")  # this one never showed the old cards
    with contextlib.closing(sqlite3.connect(gateway.home / "peergate.db")) as database:
        database.executescript((Path(__file__).parent / "released/0001.sql").read_text("utf-8"))
    await gateway.start()

    ann.says("and now?")
    await ann.sees("You said: and now?")
    assert all(f"Fact {number}:" in model.requests[-1].text for number in range(8))

    olga.says("after a rewind")
    await olga.sees("You said: after a rewind")
    assert "keep this" in model.requests[-1].text
    assert "drop this" not in model.requests[-1].text

    bob.says("yes")  # to a form that is half filled in
    await bob.sees("You said: plan a trip")
    assert json.loads(model.requests[-1].results[0]) == {"city": "Lyon", "sure": True}
