"""What the studies take from the archive. They need no release, and make none."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from postproc.calendar import SEASONS, season
from postproc.cases.inputs import Inputs
from postproc.errors import InputError
from postproc.methods import available_methods
from postproc.model.training import Training, train
from postproc.names import HEADLINE
from tasks.archive.loading import load_inputs
from tasks.base.progress import track
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.releases.definition import definition_for
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tasks.releases.training import choose_cut_off
from tasks.reports.studies.choices import Season

log = logging.getLogger(__name__)


def study_inputs(settings: Settings, store: Objects) -> Inputs:
    """The whole archive, under the current release's index definition or a newly fitted one."""
    cut_off = choose_cut_off(settings, store, None)
    if releases := read_releases(store).promoted():
        definition = load_definition(store, releases[-1].definition)
    else:
        definition = definition_for(settings, store, cut_off)[0]
    return load_inputs(settings, store, definition).until(cut_off)


def in_season(days: np.ndarray, chosen: Season) -> np.ndarray:
    if chosen == Season.ALL:
        return np.ones(len(days), dtype=bool)
    return season(days) == SEASONS.index(chosen)


def check_methods(settings: Settings, names: Sequence[str]) -> None:
    """Refuse a name that is no method of these settings' ensembles."""
    known = [*available_methods(settings.models), HEADLINE]
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"--method: none is called {unknown[0]!r}", f"Choose from {', '.join(known)}."
        )


def train_for_study(settings: Settings, inputs: Inputs, names: Sequence[str]) -> Training:
    """Fit just these methods. The blend, or no name, means all that the settings list."""
    options = settings.training.options()
    if names and HEADLINE not in names:
        options = replace(options, methods=tuple(names))
    elif options.methods:
        options = replace(options, methods=(*options.methods, *names))
    causal = {name: series for name, series in inputs.drivers.items() if series.attrs["causal"]}
    for name in inputs.drivers.keys() - causal.keys():
        log.warning("The forecasts do without drivers.%s, whose values depend on later days.", name)
    training = train(
        replace(inputs, drivers=causal),
        inputs.days[-1],
        options,
        lambda methods: track(methods, "Training", lambda method: method.name),
    )
    for name in (name for name in names if name not in training.out_of_fold["method"]):
        needs = " and ".join(available_methods(inputs.models)[name].needs)
        reason = training.left_out.get(name, f"it needs {needs}, which the archive lacks")
        raise InputError(f"--method: {name} cannot be fitted: {reason}", "Choose another.")
    for name, reason in training.left_out.items():
        log.warning("The method %s is left out: %s.", name, reason)
    return training
