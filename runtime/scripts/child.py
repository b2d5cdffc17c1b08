"""The process that runs one script. It speaks to its parent in lines of JSON.

It imports little, since its start is most of what a call costs.
"""

import ast
import contextlib
import json
import math
import os
import re
import resource
import signal
import sys
from typing import Any

import starlark

from runtime.scripts.builtins import MAX_TEXT, NAMES, PRELUDE, Builtins, Problem, tell

_EXTENSION = starlark.LibraryExtension
_GLOBALS = starlark.Globals.extended_by(
    [_EXTENSION.StructType, _EXTENSION.Json, _EXTENSION.Map, _EXTENSION.Filter]
)
_CHECKED = "nothing is wrong with it"
# Starlark shortens a long value in an error, and what is left of a secret would not be recognised.
_SHORTENED = re.compile(r".{0,34}<<\.\.\.>>.{0,17}")


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    _confine(job["seconds"], job["memory"])
    try:
        value = _describe(job) if job["mode"] == "describe" else _run(job)
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if len(text) > MAX_TEXT:
            raise Problem(f"It ran, but its result is over {MAX_TEXT:,} characters. Return less.")
        tell("result", "" if value is None else text)
    except starlark.StarlarkError as error:
        tell("error", _explained(str(error), job["file"]))
    except SyntaxError as error:
        tell("error", f"{job['file']}:{error.lineno}: {error.msg}")
    except Problem as problem:
        tell("error", str(problem))
    except (TypeError, ValueError) as error:  # such as for a tuple that is a dict's key
        tell("error", f"{job['file']}: its result cannot be written as JSON: {error}")
    os._exit(0)


def _confine(seconds: float, memory: int) -> None:
    """Starlark has no files or sockets. With no descriptor to spare, neither has a flaw in it."""
    signal.alarm(math.ceil(seconds) + 1)  # in case its parent is killed
    with contextlib.suppress(ValueError, OSError):  # macOS may refuse
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    for limit in ("CORE", "FSIZE", "NOFILE", "NPROC"):
        resource.setrlimit(getattr(resource, f"RLIMIT_{limit}"), (0, 0))
    os.nice(10)  # a busy script must not slow the chats


def _run(job: dict[str, Any]) -> object:
    """`as_result` takes the `json` function off a response, which could not be returned with it."""
    module, file, source = _module(job), job["file"], job["source"]
    if job["mode"] == "evaluate":
        _evaluate(module, file, _keeping_last(file, source))
        return _evaluate(module, "<built-in>", "as_result(_last)")
    known = [function.name for function in _functions(file, source)]
    if job["function"] not in known:
        raise Problem(f"{file} has no such function. It has: {', '.join(known) or 'none'}.")
    _evaluate(module, file, source + "\nNone")
    calling = f"def as_called(**_given): return as_result({job['function']}(**_given))"
    _evaluate(module, "<built-in>", calling)
    return module.freeze().call_with(starlark.EvalOptions(), "as_called", **job["arguments"]).value


def _keeping_last(file: str, source: str) -> str:
    """The same lines, with the last value kept as `_last`."""
    _parse(file, source)  # for its errors
    match ast.parse(source).body:
        case [*_, ast.Expr(lineno=line, col_offset=column)]:
            data = source.encode()
            at = sum(map(len, data.splitlines(keepends=True)[: line - 1])) + column
            return (data[:at] + b"_last = " + data[at:]).decode()
    return f"{source}\n_last = None"


def _describe(job: dict[str, Any]) -> str:
    """Its functions, without running any of it."""
    file, source = job["file"], job["source"]
    functions = _functions(file, source)
    try:
        _evaluate(_module(job), file, f"fail({_CHECKED!r})\n{source}")
    except starlark.StarlarkError as error:
        if _CHECKED not in str(error):  # an unknown name, found before the first line runs
            _evaluate(_module(job), file, source)  # for the true line number
    lines = []
    for function in functions:
        about = " ".join((ast.get_docstring(function, clean=False) or "").split())
        lines.append(
            f"  {function.name}({ast.unparse(function.args)})" + f": {about}" * bool(about)
        )
    return "\n".join(lines)


def _functions(file: str, source: str) -> list[ast.FunctionDef]:
    """Starlark's grammar is a part of Python's, and its own parser shows no tree."""
    _parse(file, source)  # for its errors
    found = (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
    return [function for function in found if not function.name.startswith("_")]


def _module(job: dict[str, Any]) -> starlark.Module:
    """The prelude has a module of its own, so that a script's names cannot clash with its."""
    prelude, module = starlark.Module(), starlark.Module()
    for name, function in Builtins(job["secrets"], job["zone"]).callables().items():
        prelude.add_callable(name, function)
    _evaluate(prelude, "<built-in>", PRELUDE)
    loading = starlark.parse("<built-in>", f"load('prelude', {', '.join(map(repr, NAMES))})")
    starlark.eval(module, loading, _GLOBALS, starlark.FileLoader(lambda _: prelude.freeze()))
    return module


def _parse(file: str, source: str) -> starlark.AstModule:
    dialect = starlark.Dialect.extended()
    dialect.enable_load, dialect.enable_f_strings = False, True
    return starlark.parse(file, source, dialect)


def _evaluate(module: starlark.Module, file: str, source: str) -> object:
    return starlark.eval(module, _parse(file, source), _GLOBALS)


def _explained(report: str, file: str) -> str:
    """As `file:line: cause`, at the innermost line of the script's own, and without its source."""
    frames, _, rest = f"\n{report}".partition("\nerror: ")
    cause, arrow, place = rest.rpartition("--> ")
    cause = (cause if arrow else rest or report).strip().removeprefix("Problem: ")
    lines = re.findall(rf"^(?:  \* )?{re.escape(file)}:(\d+)", f"{frames}\n{place}", re.MULTILINE)
    if len(cause) > MAX_TEXT:
        cause = "It failed, with a message too long to show."
    cause = _SHORTENED.sub("...", cause).replace("MemoryError:", "It ran out of memory.")
    return f"{file}:{lines[-1]}: {cause}" if lines else f"{file}: {cause}"
