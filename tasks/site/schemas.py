"""JSON Schemas of the published documents, generated from their models."""

import json
from functools import cache
from types import GenericAlias
from typing import Any

from pydantic import BaseModel, create_model
from pydantic.json_schema import GenerateJsonSchema

from tasks.bulletin.published import Withdrawal
from tasks.bulletin.schema import Bulletin, BulletinIndex, Verification
from tasks.bulletin.views import VIEWS


@cache
def json_schemas() -> dict[str, bytes]:
    """By file name."""
    documents: dict[str, type[BaseModel]] = {
        "bulletin": _with_lists(Bulletin, {view.name: view.forecast_type for view in VIEWS}),
        "verification": _with_lists(Verification, {view.name: view.outcome_type for view in VIEWS}),
        "index": BulletinIndex,
        "withdrawal": Withdrawal,
    }
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    return {
        f"{name}.schema.json": json.dumps(dialect | model.model_json_schema(), indent=1).encode()
        for name, model in documents.items()
    }


def _with_lists(document: type[BaseModel], entries: dict[str, Any]) -> type[BaseModel]:
    """The document, with a list for each view that has no field in it."""
    fields: dict[str, Any] = {
        name: (GenericAlias(list, kind), [])
        for name, kind in entries.items()
        if name not in document.model_fields
    }
    return create_model(document.__name__, __base__=document, **fields)
