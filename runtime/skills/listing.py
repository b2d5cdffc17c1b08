"""What the model is told of skills: a line each, or categories if there are many."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from runtime.skills.skill import Skill, contents, one_line, plain_name
from runtime.tools.tool import ToolError
from runtime.workspace import Workspace

MAX_LISTED = 20

_LIST_BYTES = 3000
_CATEGORY_BYTES = 1500
_MAX_CATEGORIES = 30
_PAGE = 24_000  # characters, which leaves room for the list of files
_FEW = "# Skills\nWhen a task fits one of these, load it with use_skill first, and follow it."
_MANY = (
    "# Skills\nThere are {count}, in these categories. When a task may fit one, look it up with "
    "find_skills, load it with use_skill, and follow it."
)


def prompt(skills: Collection[Skill]) -> str:
    if len(skills) <= MAX_LISTED:
        lines = [_line(skill) for skill in sorted(skills, key=lambda skill: skill.name)]
        return "\n".join([_FEW, *_fitted(lines, _LIST_BYTES)])
    groups = categories(skills)
    lines = [f"- {title} ({len(names)}): {', '.join(names)}" for title, names in groups.items()]
    rest = len(lines) - _MAX_CATEGORIES
    more = [f"- and {rest} more"] if rest > 0 else []
    shown = _fitted(lines[:_MAX_CATEGORIES], _CATEGORY_BYTES)
    return "\n".join([_MANY.format(count=len(skills)), *shown, *more])


def categories(skills: Iterable[Skill]) -> dict[str, list[str]]:
    """The names in each, the largest first."""
    groups = defaultdict(list)
    for skill in skills:
        groups[skill.category].append(skill.name)
    return {c: sorted(groups[c]) for c in sorted(groups, key=lambda c: (-len(groups[c]), c))}


def search(skills: Iterable[Skill], query: str) -> list[Skill]:
    """A category's skills, or else those with the most of the words. No words find all."""
    query, ordered = one_line(query[:200], 200).lower(), sorted(skills, key=lambda s: s.name)
    if within := [skill for skill in ordered if not query or skill.category == query]:
        return within
    words = query.replace(",", " ").split()[:20]
    scores: Counter[Skill] = Counter()
    for skill in ordered:
        text = f"{skill.category} {skill.description}".lower()
        if score := sum(2 * (word in skill.name) + (word in text) for word in words):
            scores[skill] = score
    return [skill for skill, _ in scores.most_common()]


def results(skills: Collection[Skill], query: str, page: int) -> str:
    found = search(skills, query)
    if not found:
        return f"No skill matches. Categories: {one_line(', '.join(categories(skills)), 4000)}"
    shown = found[(page - 1) * MAX_LISTED : page * MAX_LISTED]
    if not shown:
        raise ToolError(f"There is no page {page}: {len(found)} skill(s) match.")
    rest = len(found) - page * MAX_LISTED
    more = [f"[{rest} more: page={page + 1}]"] if rest > 0 else []
    return "\n".join([*map(_line, shown), *more])


def instructions(skills: Mapping[str, Skill], name: str, workspace: Workspace, page: int) -> str:
    skill = skills.get(plain_name(name))
    if skill is None:
        near = search(skills.values(), name.replace("-", " ")) or search(skills.values(), "")
        names = ", ".join(skill.name for skill in near[:MAX_LISTED])
        raise ToolError(f"There is no such skill. Some that you have: {names or 'none'}.")
    body, bundled = contents(skill, workspace)
    start, end = (page - 1) * _PAGE, page * _PAGE
    if page > 1 and start >= len(body):
        raise ToolError(f"{skill.name} has no page {page}.")
    head = f"Skill {skill.name}. Its paths are relative to {skill.folder or skill.where}/"
    files = f"\nIts files: {', '.join(bundled)}" if bundled and page == 1 else ""
    more = f"\n[It goes on: page={page + 1}]" if end < len(body) else ""
    return f"{head}{files}\n\n{body[start:end]}{more}"


def _line(skill: Skill) -> str:
    return f"- {skill.name}: {skill.description}"


def _fitted(lines: list[str], budget: int) -> list[str]:
    """The longest lines are cut, all to one size, until the whole is within `budget` bytes."""
    encoded = [line.encode() for line in lines]
    for left, size in zip(range(len(lines), 0, -1), sorted(map(len, encoded)), strict=True):
        if size > (share := budget // left):
            return [
                data[: share - 3].decode(errors="ignore") + "…" if len(data) > share else line
                for line, data in zip(lines, encoded, strict=True)
            ]
        budget -= size
    return lines
