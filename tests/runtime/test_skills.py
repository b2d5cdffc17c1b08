"""Reading skills as people save them, and as a hostile workspace holds them."""

import contextlib
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.roles import load_role
from runtime.skills import listing
from runtime.skills.library import MAX_IN_WORKSPACE, Library
from runtime.skills.skill import Skill, SkillProblem, parse
from runtime.tools.tool import MAX_OUTPUT, ToolError
from runtime.workspace import Workspace
from tests.standins.skills import text, write_skill

PLAIN = text("pdf", "Fills 表格", category="Office")


def parsed(content):
    return parse(content if isinstance(content, bytes) else content.encode(), "skills/dir", None)


@pytest.fixture
def mine(tmp_path):
    (folder := tmp_path / "mine/.agents/skills").mkdir(parents=True)
    return folder


def in_workspace(mine):
    return Library({}).find(Workspace(mine.parents[1]))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(" ", "\xa0"),
        "\n\n" + PLAIN.replace("\n", "  \n"),
        PLAIN.replace("Fills 表格", ">\n  Fills\n  表格"),
        PLAIN.replace("Fills 表格", '"Fills 表格"\nargument-hint: [file] [page]'),
        PLAIN.replace("name: pdf", "name: PDF\nallowed-tools: Bash(git:*) Read\nhooks: {a: [b]}"),
    ],
)
def test_a_skill_reads_the_same_however_it_was_saved(content):
    assert parsed(content) == Skill("pdf", "Fills 表格", "office", "skills/dir", None)


@pytest.mark.parametrize(
    "written",
    [
        'Use when: they say "PDF"',
        "Fills forms.\n  Use when: asked",
        "[Beta] Fills forms",
        "*Fills* forms",
        '"Quoted" at the start',
        "`pdf` tools:",
        "no",
    ],
)
def test_a_description_needs_no_quotes(written, tmp_path):
    skill = parsed(text("pdf", written, category="a"))
    assert (skill.description, skill.category) == (" ".join(written.split()), "a")
    (tmp_path / "a.md").write_text(f"---\ndescription: {written}\nskills: pdf\n---\nHi")
    role = load_role(tmp_path, "a")
    assert (role.description, role.skills) == (skill.description, {"pdf"})


@pytest.mark.parametrize("name", ["", "PDF Tools", "../up", "x" * 65, "[a]"])
def test_the_folder_stands_in_for_an_unusable_name(name):
    assert parsed(text(name)).name == "dir"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("# Title", "must start with front matter"),
        ("---\nname: a\n", "no closing ---"),
        ("---\n- a\n---", "lines of `key: value`"),
        (text("a", ""), "needs a `description`"),
        (text("a", "[b]"), "`description` must be text"),
        (text("a", "b: c\n  d\nmetadata:\n\tx: y"), "line 5 of the front matter is not YAML"),
        (PLAIN.encode("gb18030"), "saved as UTF-8"),
        (text("a", "b\nx: &x [1, 1]\ny: [*x, *x]"), "alias"),
        (text("a", "b\nx: " + "[" * 900 + "]" * 900), "nested more than 16 deep"),
        (text("a", "b\nx: [" + "1," * 2000 + "]"), "more than 1,000 items"),
        (text("a", "b" * 20_000), "over 16,000 characters"),
    ],
    ids=lambda value: value[:24],
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(SkillProblem, match=cause):
        parsed(content)


_PIECES = [*":-[]{}&*!|>'\"#?\\ \t\n\r\0\x1b\x85é", "\n  ", "\nname: ", "\nmetadata:", "\\ud800"]


@given(st.lists(st.sampled_from([*_PIECES, "a", "category: ", "!!python/none "]), max_size=12))
def test_any_front_matter_gives_one_clean_line_or_a_refusal(pieces):
    with contextlib.suppress(SkillProblem):
        skill = parsed(f"---\ndescription: {''.join(pieces)}\n---\n")
        assert f"{skill.name}{skill.description}{skill.category}".isprintable()


@given(st.integers(1, 400), st.integers(1, 1024), st.integers(1, 60), st.sampled_from("a表"))
def test_the_prompt_is_bounded_and_ignores_the_order(count, length, kinds, letter):
    skills = [Skill(f"s{n}", letter * length, f"c{n % kinds}", "", None) for n in range(count)]
    prompt = listing.prompt(skills)
    assert len(prompt.encode()) < 3200
    assert prompt == listing.prompt(skills[::-1])
    if count <= listing.MAX_LISTED:
        assert all(f"- {skill.name}: {letter}" in prompt for skill in skills)


def test_nothing_in_a_workspace_leads_out_of_it(mine, tmp_path):
    theirs = write_skill(tmp_path / "theirs", "secret")
    (mine / "folder").symlink_to(theirs)
    for name in ("file", "pipe", "huge", "empty", "new\nline"):
        (mine / name).mkdir()
    (mine / "file/SKILL.md").symlink_to(theirs / "SKILL.md")
    os.mkfifo(mine / "pipe/SKILL.md")
    (mine / "huge/SKILL.md").write_text(text("huge", body="x" * 300_000))
    (mine / "inside").symlink_to(write_skill(mine.parents[1] / "project", "inside"))
    (write_skill(mine, "lower") / "SKILL.md").rename(mine / "lower/skill.md")
    found = in_workspace(mine)
    assert (sorted(found.skills), found.folders) == (["inside", "lower"], [])
    causes = {broken.where.rpartition("/")[2]: broken.cause for broken in found.broken}
    assert causes["empty"] == causes["new line"] == "it has no SKILL.md"
    assert "leads outside" in causes["folder"]
    assert "leads outside" in causes["file"]
    assert "not a regular file" in causes["pipe"]
    assert "the limit is 262,144" in causes["huge"]

    mine.rename(mine.with_name("aside"))
    mine.symlink_to(theirs.parent)
    found = in_workspace(mine)
    assert not found.skills
    assert "leads outside" in found.broken[0].cause


def test_a_workspace_with_too_many_skills_is_refused(mine):
    for number in range(MAX_IN_WORKSPACE):
        write_skill(mine, f"s{number}")
    assert len(in_workspace(mine).skills) == MAX_IN_WORKSPACE
    write_skill(mine, "one-more")
    found = in_workspace(mine)
    assert (found.skills, len(found.broken)) == ({}, 1)
    assert "more than 200 items" in found.broken[0].cause


def test_a_shelf_is_offered_whole_only_while_it_holds_nothing_else(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    a, b, c = write_skill(first, "a"), write_skill(first, "b"), write_skill(second, "c")
    library = Library({"first": first, "second": second, "again": first})
    assert library.find(None).folders == [first, second]
    assert library.find(None, frozenset({"a", "C"})).folders == [a, c]
    (first / ".git").mkdir()
    write_skill(second, "a")
    found = library.find(None)
    assert found.folders == [a, b, c]
    assert [(x.where, x.cause) for x in found.broken] == [("second/a", "first/a has the same name")]


def test_long_instructions_come_in_pages(mine):
    folder = write_skill(mine, "long", body="".join(f"{n:09}\n" for n in range(4000)))
    for number in range(60):
        (folder / f"{number:0200}").touch()
    skills, workspace = in_workspace(mine).skills, Workspace(mine.parents[1])
    first, second = (listing.instructions(skills, "long", workspace, page) for page in (1, 2))
    assert len(first) < MAX_OUTPUT
    assert first.endswith("000002399\n\n[It goes on: page=2]")
    assert "/\n\n000002400\n" in second
    assert second.endswith("000003999")
    with pytest.raises(ToolError, match="no page 3"):
        listing.instructions(skills, "long", workspace, 3)
