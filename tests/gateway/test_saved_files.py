"""Skills and the configuration, as editors and people save them. Calendars have their own tests."""

import unicodedata

import pytest

from gateway.config.load import load
from gateway.home import Fatal, Home
from runtime.skills.library import Library

SKILL = "---\nname: Café\ndescription: Crème brûlée\n---\nCook it.\n"
CONFIG = """# Réglages
[[providers]]
id = "main"
provider = "OpenAI"
api_key = "sk-0123456789abcdef"

[defaults]
timezone = "europe/paris"
approval = "Manual"

[connections.calendars."Équipe"]
url = " WebCal://calendar.example/a%40b/private-0123456789abcdef/basic.ics "
"""
WAYS = [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-8")]


def skills_in(shelf, data, folder="café", file="SKILL.md", wanted=None):
    (shelf / folder).mkdir()
    (shelf / folder / file).write_bytes(data)
    found = Library({"skills": shelf}).find(None, wanted)
    assert not found.broken
    return {
        skill.name: unicodedata.normalize("NFC", skill.description)
        for skill in found.skills.values()
    }


def configured(home, data):
    (home / "config.toml").write_bytes(data)
    return load(Home(home), {})


@pytest.mark.parametrize(("end", "encoding"), WAYS)
def test_a_skill_reads_the_same(tmp_path, end, encoding):
    data = SKILL.replace("\n", end).encode(encoding)
    assert skills_in(tmp_path, data, file="skill.md") == {"café": "Crème brûlée"}


@pytest.mark.parametrize(("end", "encoding"), WAYS)
def test_the_configuration_reads_the_same(tmp_path, end, encoding):
    config = configured(tmp_path, CONFIG.replace("\n", end).encode(encoding))
    assert (config.defaults.timezone, config.defaults.approval) == ("Europe/Paris", "manual")
    url = config.connections.calendars["Équipe"].url
    assert url == "https://calendar.example/a%40b/private-0123456789abcdef/basic.ics"
    assert config.redact(url) == "https://[REDACTED]"


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (("WebCal://", "ftp://"), "Équipe.url: must be an address"),
        (("example/a%40b/", "example:"), "Équipe.url: must be an address"),
        (("url =", "URL ="), "URL: is not a known key"),
    ],
)
def test_a_mistake_is_named_without_the_address(tmp_path, mistake, cause):
    with pytest.raises(Fatal, match=cause) as refusal:
        configured(tmp_path, CONFIG.replace(*mistake).encode())
    assert "private-" not in str(refusal.value)


def test_a_skill_from_a_mac_or_powershell_or_in_hindi_is_found(tmp_path):
    name = unicodedata.normalize("NFD", "CAFÉ")
    data = unicodedata.normalize("NFD", SKILL.replace("desc", "Desc")).encode("utf-16")
    assert skills_in(tmp_path, data, name, "Skill.MD", frozenset([name])) == {
        "café": "Crème brûlée"
    }
    assert "हिंदी" in skills_in(tmp_path, SKILL.replace("Café", "हिंदी").encode(), "hindi")
