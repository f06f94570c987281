"""A series with one model, whose runs are tables in a folder."""

from datetime import date

import numpy as np
import pandas as pd

from tasks.bulletin.impacts.runs import SeriesEnsembles
from tests.worlds import deploy

SETTINGS = """
[[impacts]]
name = "Heat"
file = "heat.csv"
[[impacts.ensemble]]
name = "own"
files = ["runs/*.csv"]
"""


def write_run(folder, start, *, name=None, add=0.0, unit="degC", edit=lambda table: table):
    """Three members to lead 14, around 10 degrees."""
    start = pd.Timestamp(start)
    values = 10 + add + np.random.default_rng(start.value).standard_normal((14, 3))
    valid = pd.date_range(start.normalize(), periods=15)[1:]
    table = edit(pd.DataFrame(values.round(2), pd.Index(valid, name="valid")))
    table = table.reset_index().melt("valid", var_name="member", value_name=f"value ({unit})")
    (folder / "runs").mkdir(exist_ok=True)
    path = folder / "runs" / (name or f"{start:%Y%m%d%H}.csv")
    table.assign(start=start).to_csv(path, index=False)
    return path


def known(folder, start, more_settings=""):
    """The model at a start's issue time. Its copy is saved."""
    service = deploy(folder, SETTINGS + more_settings)
    ensembles = SeriesEnsembles(service.settings, service.store)
    (model,) = ensembles.known_at(service.settings.impacts[0], date.fromisoformat(start))
    ensembles.save()
    return model


def starts(model):
    return model.values["start"].dt.strftime("%m-%d").values.tolist() if model.values.size else []
