"""What all published JSON is built from."""

from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from postproc.names import REGIMES
from tasks.base.store.formats import decode_json

DECIMALS = 9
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


class Document(Part):
    schema_version: Literal[1] = 1

    @classmethod
    def decode(cls, content: bytes, key: str) -> Self:
        return decode_json(cls, content, key, "schema_version", SCHEMA_VERSION)

    def encode(self) -> bytes:
        return self.model_dump_json().encode()
