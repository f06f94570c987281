"""What all published JSON is built from."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from postproc.names import REGIMES
from tasks.base.store.formats import decode_json

DECIMALS, INDEX_DECIMALS = 9, 4
# A smaller change in the observed index, in standard deviations, is no revision.
INDEX_ROUNDING = 0.001
SCHEMA_VERSION = 1
Regime = Literal["AT", "ZO", "ScTr", "AR", "EuBL", "ScBL", "GL"]
Kind = Literal["live", "replay", "simulated"]
Tercile = Literal["below", "normal", "above"]
TERCILES: tuple[Tercile, ...] = get_args(Tercile)
Probability = Annotated[float, Field(ge=0, le=1)]
Probabilities = Annotated[dict[Regime, Probability], Field(min_length=len(REGIMES))]


def by_regime(values: np.ndarray) -> dict[Any, float]:
    return dict(zip(REGIMES, np.round(values.astype(float), DECIMALS).tolist(), strict=True))


class Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, use_attribute_docstrings=True)


class Outcome(Part):
    """What became of one target."""

    verified_at: datetime
    preliminary: bool
    """Whether it rests on analyses that may still be revised."""
    revised_at: datetime | None = None
    """When the outcome was last corrected, because its analyses or its series changed."""
    scores: dict[str, Any]


class Document(Part):
    schema_version: Literal[1] = 1

    @classmethod
    def decode(cls, content: bytes, key: str) -> Self:
        return decode_json(cls, content, key, "schema_version", SCHEMA_VERSION)

    def encode(self) -> bytes:
        return self.model_dump_json().encode()
