"""The typed settings, as Dagster's launchpad shows them."""

from typing import Any, Literal, get_args, get_origin

import dagster as dg
from pydantic import BaseModel

from decision_value.settings import ModelSettings, Settings


def _fields(settings: type[BaseModel]) -> dict[str, dg.Field]:
    """Every field is optional, so that one left out comes from dv.toml or the preset."""
    fields = {}
    for name, field in settings.model_fields.items():
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        among = f" One of: {', '.join(choices)}." if choices else ""
        kind: Any = str if choices else field.annotation
        if name == "source":
            kind = dg.ScalarUnion(str, [str])
        fields[name] = dg.Field(
            kind, is_required=False, description=f"{field.description}{among} Default: {field.default!r}."
        )
    return fields


MODEL_SETTINGS = _fields(ModelSettings)
ALL_SETTINGS = _fields(Settings)
RETRAIN = dg.Field(bool, default_value=False, description="Train again, although there is a standing model.")
PRUNE = dg.Field(bool, default_value=False, description="Withdraw every match that the source no longer lists.")
