"""Fit a method on all years, and forecast each fold of years from a fit to the others."""

from contextlib import suppress

import numpy as np
import xarray as xr

from postproc.arrays import Arrays
from postproc.cases.table import select_cases
from postproc.errors import InputError, InsufficientData
from postproc.methods.base import Method, Options
from postproc.methods.climatology import Climatology, with_climatology
from postproc.model.running import fit_method, require_enough, run_method
from postproc.verification.folds import year_splits


class Folds:
    """Whole-year splits of the cases, each with the climatology of its training years.

    Args:
        scored: Which of the cases get an out-of-fold forecast.
    """

    def __init__(
        self, cases: xr.Dataset, outcomes: xr.Dataset, scored: np.ndarray, options: Options
    ) -> None:
        self._options, self._outcomes, self._size = options, outcomes, int(scored.sum())
        climatology = Climatology("climatology")

        def with_climatology_of(rows: np.ndarray) -> xr.Dataset:
            chosen = cases.drop_dims("run").isel(start=rows), outcomes.isel(start=rows)
            return with_climatology(cases, climatology.fit(*chosen, options))

        try:
            require_enough(climatology, cases)
            self._cases = with_climatology_of(np.ones(len(scored), dtype=bool))
            self._splits = []
            for train, test in year_splits(cases["start"].values, options.folds):
                fold = with_climatology_of(train)
                training = select_cases(fold, train), outcomes.isel(start=train)
                self._splits.append((training, select_cases(fold, test & scored), test[scored]))
        except InsufficientData as reason:
            raise InputError(
                f"The analysis record is too thin even for climatology: {reason}",
                "Supply a longer record with fewer missing days.",
            ) from None

    def fit_all_years(self, method: Method) -> Arrays:
        """What the method learns from all cases. Raises InsufficientData if they are too few."""
        require_enough(method, self._cases)
        return fit_method(method, self._cases, self._outcomes, self._options)

    def out_of_fold(self, method: Method) -> Arrays:
        """The method's output for the scored cases, each from a fit that did not see its year."""
        shape = (self._size, *self._cases["climatology"].shape[1:])
        output = {"share_active": np.full(shape, np.nan)}
        for training, cases, rows in self._splits:
            # A fold too thin for the method leaves its years without a forecast.
            with suppress(InsufficientData):
                held_out = run_method(method, fit_method(method, *training, self._options), cases)
                for name in held_out.keys() - {"fell_back"}:
                    output.setdefault(name, np.full(shape, np.nan))[rows] = held_out[name]
        return output
