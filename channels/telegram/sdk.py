"""Imports aiogram without building the schemas of its hundreds of types.

A plain import builds them all, which takes seconds and about 100 MB. aiogram has no setting
against that, so pydantic is patched for the length of the import and each schema is built on
first use instead. This is why both packages are pinned to a minor version.
"""

import importlib
import sys
import threading
from typing import Any

from pydantic import BaseModel
from pydantic._internal._config import ConfigWrapper

_importing = threading.Lock()


def load_aiogram() -> None:
    """The patches leave other packages' models alone, which other threads may be defining."""
    with _importing:
        if "aiogram" not in sys.modules:
            _import_deferred()


def _import_deferred() -> None:
    original, configure = vars(BaseModel)["model_rebuild"], vars(ConfigWrapper)["for_model"]
    namespace: dict[str, Any] = {}

    def deferring(wrapper: type, bases: Any, body: dict[str, Any], *rest: Any) -> Any:
        if body.get("__module__", "").startswith("aiogram."):
            body["model_config"] = body.get("model_config", {}) | {"defer_build": True}
        return configure.__func__(wrapper, bases, body, *rest)

    def postponed(model: type[BaseModel], /, **options: Any) -> Any:
        if model.__module__.startswith("aiogram.") and options.get("_types_namespace"):
            namespace.update(() if namespace else options["_types_namespace"])
            return None
        if depth := options.get("_parent_namespace_depth", 2):
            options["_parent_namespace_depth"] = depth + 1  # past this frame
        return original.__func__(model, **options)

    def on_first_use(model: type[BaseModel], /, **options: Any) -> Any:
        return original.__func__(model, **options | {"_types_namespace": namespace})

    BaseModel.model_rebuild = classmethod(postponed)  # type: ignore[assignment, method-assign]
    ConfigWrapper.for_model = classmethod(deferring)  # type: ignore[assignment, method-assign]
    try:
        sdk = importlib.import_module("aiogram")
    finally:
        BaseModel.model_rebuild = original  # type: ignore[method-assign]
        ConfigWrapper.for_model = configure  # type: ignore[method-assign]
    for base in (sdk.types.TelegramObject, sdk.methods.TelegramMethod, sdk.methods.Response):
        base.model_rebuild = classmethod(on_first_use)
