"""Migrations of releases, their list and their index definitions."""

import json
import re
from typing import Any

import numpy as np

from postproc.arrays import Arrays, nest
from postproc.calendar import CALENDAR_DAYS, SEASONS
from postproc.names import REGIMES, WEEKS
from postproc.regimes.grid import LATITUDES, LONGITUDES
from tasks.base.migrations.published import tested_by_type
from tasks.base.settings.sources import default_model

ANALYSIS_DELAY = 4
# Stands in for a fitted continuation: the usual correlation of a day's index with the next day's.
PERSISTENCE = 0.85
UNNAMED_STATISTIC = re.compile(
    r"model/fitted/.+/signal/"
    r"(ensemble_(share|index|trend|swing|spread)|earlier_(share|index)|change_since_earlier)"
)


def add_analysis_delays(index: dict[str, Any]) -> None:
    """Version 1 had only one."""
    for release in index["releases"]:
        release["analysis_delay"] = ANALYSIS_DELAY


def list_ensembles(manifest: dict[str, Any]) -> None:
    """Version 1 had at most one ensemble, which took its source's name, and knew of no warming."""
    manifest |= {"ensembles": [], "height_trend": 0}
    if source := manifest["ensemble"]:
        model = default_model(source)
        about = {"wind": manifest["ensemble_wind"], "months": manifest["ensemble_months"]}
        about |= {"name": model, "source": model, "learned": True, "last_lead": 0}
        manifest["ensembles"].append(about)


def mark_skill_unproven(manifest: dict[str, Any]) -> None:
    """The calibration and the blend were scored on years that they were fitted to."""
    if not manifest.setdefault("skill_held_out", False):
        for skill in manifest["skill"]:
            skill["low"] = skill["high"] = None


def complete_model(arrays: Arrays, manifest: dict[str, Any]) -> None:
    """Add what version 1 did not fit or did not store. All that it fitted is kept."""
    models = [ensemble["id"] for ensemble in manifest["ensembles"]]
    arrays |= nest("model/basis", _basis_additions(models))
    arrays |= nest("model/blend", _blend_additions(arrays["model/blend/names"].tolist(), models))
    cases, covered = arrays["model/blend/cases"], arrays["model/blend/covered"]
    arrays["model/blend/cases"] = np.broadcast_to(cases[..., None], covered.shape)
    arrays["model/ensemble_days"] = np.atleast_2d(arrays["model/ensemble_days"])
    for name in [name for name in arrays if name.endswith("/windows/type")]:
        tested = [tested_by_type(kind) for kind in arrays[name].tolist()]
        arrays[name.removesuffix("type") + "tested"] = np.array(tested, str)


def add_cell_areas(definition: Arrays) -> None:
    """Version 1 gave the cells on the box's edge their whole area, and its index depends on it."""
    area = np.repeat(np.cos(np.deg2rad(LATITUDES)), LONGITUDES.size)
    definition["area"] = area / area.sum()


def add_model_ids(manifest: dict[str, Any]) -> None:
    """Version 2 knew a model by its name."""
    for ensemble in manifest["ensembles"]:
        ensemble["id"] = ensemble.pop("name")


def name_first_models_fits(arrays: Arrays, manifest: dict[str, Any]) -> None:
    """Version 2 ended the names of the statistics with the model's, but for the first model."""
    for name in list(filter(UNNAMED_STATISTIC.fullmatch, arrays)):
        arrays[f"{name}_{manifest['ensembles'][0]['id']}"] = arrays.pop(name)


def forget_worded_changes(triggers: dict[str, Any]) -> None:
    """Version 2 kept them as sentences. Its releases all owe a training, whatever was noted."""
    triggers["changes"] = {}


def give_raw_ensembles_no_prior(arrays: Arrays) -> None:
    """Version 2 weighted a model only where it had reforecasts, and then whatever its size."""
    days = arrays.pop("model/ensemble_days")
    by_season = len(days), len(SEASONS)
    arrays |= {
        "model/blend/prior/raw_weights": np.zeros(len(WEEKS)),
        "model/blend/prior/model": np.full(len(arrays["model/blend/names"]), ""),
        "model/coverage/days": days,
        "model/coverage/runs": np.full(by_season, np.inf),
        "model/coverage/members": np.full(by_season, np.inf),
        "model/coverage/corrected": np.ones(by_season, dtype=bool),
    }


def _basis_additions(models: list[str]) -> Arrays:
    delays = {
        "analysis": ANALYSIS_DELAY,
        "run_offsets": dict.fromkeys(models, 0),
        "drivers": {},
        # Its methods were fitted to no run older than the start.
        "max_run_age": 0,
        "max_reforecast_age": 0,
        "earlier_run_ages": [3, 4],
    }
    regimes = len(REGIMES)
    return {
        "delays": np.array(json.dumps(delays)),
        "warming/onsets": np.zeros(0),
        "warming/rates": np.zeros(0),
        "warming/level": np.zeros(()),
        "warming/response": np.zeros((CALENDAR_DAYS, regimes)),
        "continuation/mean": np.zeros(regimes),
        "continuation/propagator": PERSISTENCE * np.eye(regimes),
        "continuation/noise": np.sqrt(1 - PERSISTENCE**2) * np.eye(regimes),
    }


def _blend_additions(names: list[str], models: list[str]) -> Arrays:
    """Today's prior serves for any weights that the release has not solved already."""
    # Imported here because every command reads the store, and few need the methods.
    from postproc.methods import available_methods
    from postproc.model.blend_prior import WeightPrior

    available = available_methods(models)
    # One that is no longer installed never takes part, so any other may hold its place.
    methods = [available.get(name, available["climatology"]) for name in names]
    return nest("prior", WeightPrior.of(methods).to_arrays()) | {
        "uses_ensemble": np.array([method.uses_ensemble for method in methods]),
        "amplitude": np.ones(2),
    }
