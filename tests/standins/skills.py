"""Skill folders."""


def text(name, description="Does a thing", body="Do it well.", category=None):
    metadata = f"metadata:\n  category: {category}\n" if category else ""
    return f"---\nname: {name}\ndescription: {description}\n{metadata}---\n{body}\n"


def write_skill(parent, name, *arguments, **options):
    (folder := parent / name).mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(text(name, *arguments, **options), encoding="utf-8")
    return folder
