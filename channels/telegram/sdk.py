"""Imports aiogram without building the schemas of its hundreds of types.

A plain import builds them all, which takes seconds and about 100 MB. aiogram has no setting
against that, so pydantic is patched for the length of the import and each schema is built on
first use instead. This is why both packages are pinned to a minor version.
"""

import importlib
import sys
from typing import Any

from pydantic import BaseModel


def load_aiogram() -> None:
    """Call this before any other thread can define a pydantic model."""
    if "aiogram" in sys.modules:
        return
    original = vars(BaseModel)["model_rebuild"]
    namespace: dict[str, Any] = {}

    def postponed(model: type[BaseModel], /, **options: Any) -> Any:
        if model.__module__.startswith("aiogram.") and options.get("_types_namespace"):
            namespace.update(() if namespace else options["_types_namespace"])
            return None
        return original.__func__(model, **options)

    def on_first_use(model: type[BaseModel], /, **options: Any) -> Any:
        return original.__func__(model, **options | {"_types_namespace": namespace})

    BaseModel.model_rebuild = classmethod(postponed)  # type: ignore[assignment, method-assign]
    BaseModel.model_config["defer_build"] = True
    try:
        sdk = importlib.import_module("aiogram")
    finally:
        BaseModel.model_rebuild = original  # type: ignore[method-assign]
        del BaseModel.model_config["defer_build"]
    for base in (sdk.types.TelegramObject, sdk.methods.TelegramMethod, sdk.methods.Response):
        base.model_rebuild = classmethod(on_first_use)
