"""Just enough TOML writing for a configuration file."""

import json


def merge(table, changes):
    """Change `table` in place: tables merge, None deletes, anything else replaces."""
    for key, value in changes.items():
        if value is None:
            table.pop(key, None)
        elif isinstance(value, dict):
            merge(table.setdefault(key, {}), value)
        else:
            table[key] = value


def dumps(table, prefix=""):
    values, sections = "", ""
    for key, value in table.items():
        name = key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)
        path = prefix + name
        if isinstance(value, dict):
            sections += f"\n[{path}]\n{dumps(value, path + '.')}"
        elif value and isinstance(value, list) and isinstance(value[0], dict):
            sections += "".join(f"\n[[{path}]]\n{dumps(item, path + '.')}" for item in value)
        else:
            values += f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
    return values + sections
