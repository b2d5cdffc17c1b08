"""Imports only those parts of the SDKs that are used.

Their packages import thousands of typed models, which takes seconds and some 200 MB, and none has
a setting against it. So the `__init__` of each package listed here is put off. A name that it only
passes on is fetched from its own module, and asking for any other runs the whole `__init__`. Code
elsewhere imports as usual, and works the same without this.
"""

import ast
import importlib
import importlib.abc
import importlib.util
import re
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# Packages, and which names may be fetched without the rest of their `__init__`.
_PUT_OFF = {
    r"(openai|anthropic)\.(types|lib)(\..+)?|aiogram\.methods": ".*",
    r"openai|anthropic": r"Async(OpenAI|Anthropic)|Default\w+Client|API\w*Error|omit",
    # Its other types can be used only once `__init__` has built them all.
    r"aiogram\.types": r"\w*InputFile|ResponseParameters|TelegramObject",
    r"httpcore2": "default_ssl_context",  # requests go by aiohttp
    r"aiogram|lark_oapi(\.api(\..+)?|\.ws)?": "",
}
_SDKS = ("openai", "anthropic", "aiogram", "lark_oapi", "httpcore2")
# Modules whose classes cannot be used until their package's `__init__` has run.
_UNFINISHED = r"aiogram\.types\.(?!(base|custom|input_file|response_parameters)$)\w+"
# An `__init__` runs as the import of a module by this name. So Python's own locks make other
# threads wait for it, let circular imports through, and try again after a failure.
_REST = "_rest_of_init"


def install() -> None:
    """Before any SDK is imported, or another thread starts."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] not in _SDKS:
            return None
        package, _, last = name.rpartition(".")
        if last == _REST:
            return ModuleSpec(name, _Rest())
        if re.fullmatch(_UNFINISHED, name) and f"{package}.{_REST}" not in sys.modules:
            return PathFinder.find_spec(name, path) and ModuleSpec(name, _AfterItsPackage())
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and spec.submodule_search_locations:
            for packages, names in _PUT_OFF.items():
                if re.fullmatch(packages, name):
                    spec.loader = _Loader(name, spec.origin, names)
        return spec


class _Rest(importlib.abc.Loader):
    def exec_module(self, module: ModuleType) -> None:
        package = sys.modules[module.__name__.rpartition(".")[0]]
        names = vars(package)
        ours = names["__getattr__"]
        assigned = {
            name: value
            for name, value in names.items()
            if not (name.startswith("__") or isinstance(value, ModuleType))
        }
        SourceFileLoader(package.__name__, names["__file__"]).exec_module(package)
        names.update(assigned)  # such as `openai.api_key`, by an operator's tool
        if names["__getattr__"] is ours:
            del names["__getattr__"]


class _AfterItsPackage(importlib.abc.Loader):
    def exec_module(self, module: ModuleType) -> None:
        """Python gives the importer whichever module it then finds under this name."""
        del sys.modules[name := module.__name__]
        __import__(f"{name.rpartition('.')[0]}.{_REST}")
        __import__(name)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, quick: str) -> None:
        super().__init__(name, path)
        self._quick = quick

    def exec_module(self, module: ModuleType) -> None:
        origins = self._origins() if self._quick else {}

        def on_first_use(name: str) -> Any:
            if name in origins:
                place, original = origins[name]
                return getattr(importlib.import_module(place, self.name), original)
            if name.startswith("__") and name not in ("__all__", "__version__"):
                raise AttributeError(name)  # a tool is looking around
            if name.islower() and importlib.util.find_spec(f"{self.name}.{name}"):
                return importlib.import_module(f"{self.name}.{name}")
            __import__(f"{self.name}.{_REST}")
            if vars(module).get("__getattr__") is on_first_use:  # this is a circular import
                return object.__getattribute__(module, name)
            return getattr(module, name)

        vars(module)["__getattr__"] = on_first_use

    def _origins(self) -> dict[str, tuple[str, str]]:
        return {
            alias.asname or alias.name: ("." * line.level + line.module, alias.name)
            for line in ast.parse(self.get_data(self.path)).body
            if isinstance(line, ast.ImportFrom) and line.level and line.module
            for alias in line.names
            if re.fullmatch(self._quick, alias.asname or alias.name)
        }
