"""What an evaluation covers, and the work of one fold."""

import logging
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np

from postproc.cases.delays import Protocol
from postproc.cases.inputs import Inputs
from postproc.errors import InputError
from postproc.evaluation import nested, paper
from postproc.evaluation.result import HeldOut
from postproc.methods import available_methods
from postproc.model.training import candidate_methods
from postproc.names import HEADLINE
from tasks.archive.loading import load_inputs
from tasks.base.settings import Settings
from tasks.base.store import open_store
from tasks.base.store.objects import Objects
from tasks.bulletin.impacts.hindcast import ImpactHindcast
from tasks.releases.definition import definition_for
from tasks.releases.training import causal_inputs, choose_cut_off
from tasks.reports.evaluation.impact_scores import fold_cases
from tasks.sources import reread_local_sources

log = logging.getLogger(__name__)


def method_names(settings: Settings, typed: list[str]) -> list[str]:
    """The methods in one or more comma-separated lists, whatever their case."""
    names = [name.lower() for text in typed for name in text.replace(",", " ").split()]
    methods = [*available_methods(settings.models), HEADLINE]
    known = {name.lower(): name for name in methods}
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"--methods: no method is called {unknown[0]!r}", f"Choose from {', '.join(methods)}."
        )
    return [known[name] for name in names]


class Plan:
    """With `names`, only those methods are fitted, and the blend is the blend of those."""

    def __init__(
        self, settings: Settings, store: Objects, protocol: Protocol, names: list[str]
    ) -> None:
        self.protocol = protocol
        self.options = settings.training.options()
        self.only = [name for name in names if name != HEADLINE]
        if self.only:
            # The raw ensemble is a reference, and costs nothing.
            self.options = replace(self.options, methods=(*names, "ensemble"))
        reread_local_sources(settings, store)
        self.cut_off = choose_cut_off(settings, store, date.max)
        self.definition = definition_for(settings, store, self.cut_off)[0]
        inputs = self.inputs(settings, store)
        possible = {method.name for method in candidate_methods(inputs, self.options)}
        if lacking := [name for name in names if name not in {*possible, HEADLINE}]:
            needs = " and ".join(available_methods(inputs.models)[lacking[0]].needs)
            raise InputError(
                f"--methods: {lacking[0]} needs {needs}, which the archive lacks",
                "Add it to the settings and bootstrap, or leave the method out.",
            )
        if protocol is Protocol.PAPER:
            log.info("Choosing predictors on the folds that will be scored")
            self.methods, self.folds = paper.paper_methods(inputs, self.options), paper.FOLDS
        else:
            self.methods, self.folds = [], len(np.unique(nested.scored_starts(inputs)[1]))

    def inputs(self, settings: Settings, store: Objects) -> Inputs:
        load = load_inputs if self.protocol is Protocol.PAPER else causal_inputs
        return load(settings, store, self.definition).until(self.cut_off)


def evaluate_fold(settings: Settings, job: tuple[Plan, int]) -> HeldOut:
    plan, fold = job
    log.info("Training and scoring fold %d of %d", fold + 1, plan.folds)
    inputs = plan.inputs(settings, store := open_store(settings))
    if plan.protocol is Protocol.PAPER:
        return paper.paper_fold(inputs, fold, plan.methods, plan.options)
    impacts = ImpactHindcast(settings, store)
    score_impacts = partial(fold_cases, impacts, inputs) if impacts.units else None
    return nested.nested_fold(inputs, fold, plan.options, score_impacts)
