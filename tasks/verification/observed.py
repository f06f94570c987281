"""`observed.csv`: the observed daily index."""

import io
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import pandas as pd

from postproc.calendar import values_on
from postproc.cases.inputs import Inputs
from postproc.names import REGIMES
from postproc.regimes.lowpass import HALF_WIDTH
from tasks.base.store import kinds
from tasks.base.store.objects import Objects
from tasks.bulletin.parts import INDEX_DECIMALS

OBSERVED = kinds.OBSERVED.key()
# By index definition and day, each regime's low-passed index.
ObservedRecord = dict[str, dict[date, list[float]]]


def publish_observed(
    store: Objects, inputs_until: Callable[[date], Inputs], last_day: date
) -> None:
    """Write each day that the analyses up to `last_day` give. A replay never shortens the file."""

    def change(content: bytes | None) -> bytes | None:
        reach = max(last_day, _last_day(content) + timedelta(HALF_WIDTH))
        table = _table(inputs_until(reach))
        text = table.to_csv(index=False, lineterminator="\n").encode()
        return None if text == content else text

    store.update(OBSERVED, change)


def read_observed(store: Objects) -> ObservedRecord:
    """Empty if the file is absent or damaged: pages do without it until `verify` rewrites it."""
    with suppress(ValueError, KeyError):
        content = io.BytesIO(store.read(OBSERVED) or b"")
        table = pd.read_csv(content, dtype={"index_definition": str}).dropna()
        table.index = pd.DatetimeIndex(table["day"]).date
        return {
            str(definition): dict(zip(rows.index, rows[list(REGIMES)].values.tolist(), strict=True))
            for definition, rows in table.groupby("index_definition")
        }
    return {}


def is_preliminary(inputs: Inputs, days: np.ndarray) -> np.ndarray:
    """For each day, whether any analysis within the filter's reach may still be revised."""
    reach = days[..., None] + np.arange(-HALF_WIDTH, HALF_WIDTH + 1)
    return (values_on(inputs.preliminary.astype(float), inputs.days[0], reach) == 1).any(axis=-1)


def _table(inputs: Inputs) -> pd.DataFrame:
    table = pd.DataFrame(inputs.index.values.astype(float).round(INDEX_DECIMALS), columns=REGIMES)
    table.insert(0, "day", inputs.days.astype(str))
    preliminary = np.where(is_preliminary(inputs, inputs.days), "true", "false")
    return table.assign(index_definition=inputs.definition.id, preliminary=preliminary).dropna()


def _last_day(content: bytes | None) -> date:
    with suppress(ValueError):
        return date.fromisoformat((content or b"").rstrip().rpartition(b"\n")[2][:10].decode())
    return date.min
