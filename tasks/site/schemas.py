"""JSON Schemas of the published documents, generated from their models."""

import json
from functools import cache

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from tasks.bulletin.published import Withdrawal
from tasks.bulletin.schema import Bulletin, BulletinIndex, Verification

DOCUMENTS: dict[str, type[BaseModel]] = {
    "bulletin": Bulletin,
    "verification": Verification,
    "index": BulletinIndex,
    "withdrawal": Withdrawal,
}


@cache
def json_schemas() -> dict[str, bytes]:
    """By file name."""
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    return {
        f"{name}.schema.json": json.dumps(dialect | model.model_json_schema(), indent=1).encode()
        for name, model in DOCUMENTS.items()
    }
