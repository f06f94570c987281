"""`observed.csv`, read back for the charts."""

import io
from contextlib import suppress
from datetime import date

import pandas as pd

from postproc.names import REGIMES
from tasks.base.store.objects import Objects
from tasks.verification.observed import OBSERVED

# By index definition and day, each regime's low-passed index.
ObservedRecord = dict[str, dict[date, list[float]]]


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
