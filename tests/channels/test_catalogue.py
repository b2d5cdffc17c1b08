"""Both languages say everything, and the code asks for nothing that is missing."""

import re
import typing
from pathlib import Path

from channels.catalogue import voice
from gateway.cards.kinds import Verdict
from runtime.entries import Reason

ENGLISH, CHINESE = voice("en").phrases, voice("zh").phrases
ROOT = Path(__file__).parents[2]


def placeholders(phrases):
    return {key: set(re.findall(r"{(\w+)}", phrase)) for key, phrase in phrases.items()}


def test_the_languages_have_the_same_keys_and_placeholders():
    assert placeholders(ENGLISH) == placeholders(CHINESE)


def test_every_key_in_the_source_exists():
    files = [*ROOT.glob("gateway/**/*.py"), *ROOT.glob("channels/**/*.py")]
    source = "".join(path.read_text("utf-8") for path in files)
    uses = r'\b(?:Problem|say|line|spans|text|spellings)\(\s*"([a-z_]+\.\w+)"'
    used = set(re.findall(uses, source))
    used |= {f"failure.{r}" for r in typing.get_args(Reason) if r not in ("stopped", "scope")}
    used |= {f"outcome.{kind}" for kind in typing.get_args(Verdict)}
    assert len(used) > 80
    assert used <= ENGLISH.keys()
