"""The forecast methods: our own, and those that installed packages add."""

from collections.abc import Mapping, Sequence

from postproc.methods.base import Method
from postproc.methods.climatology import Climatology, RecentClimatology
from postproc.methods.conditioned import ConditionedClimatology
from postproc.methods.ensemble import CalibratedEnsemble, LaggedEnsemble, RawEnsemble
from postproc.methods.lim import LinearInverseModel
from postproc.methods.markov import BayesianEnsemble, Markov
from postproc.methods.network import Network
from postproc.methods.plugins import installed_methods
from postproc.methods.regression import Regression
from postproc.methods.ridge import Ridge
from postproc.names import DRIVER_NAMES, first_model


def available_methods(
    models: Sequence[str] = (), names: Mapping[str, str] | None = None
) -> dict[str, Method]:
    """Every method that can be trained or run, by name, with climatology first.

    Args:
        models: The ensembles' ids. Each after the first adds two methods.
        names: By id, what their titles call the models.
    """
    methods = built_in_methods()
    further = {
        method.name: method
        for model in models
        if model != first_model(models)
        for method in _methods_of(model, (names or {}).get(model, model))
    }
    return methods | further | installed_methods(frozenset(methods | further))


def model_method(kind: str, model: str, models: Sequence[str]) -> str:
    """The name of one model's "ensemble" or "calibrated_ensemble" method."""
    return kind if model == first_model(models) else f"{kind}_{model}"


def _methods_of(model: str, name: str) -> list[Method]:
    return [
        RawEnsemble(f"ensemble_{model}", model=model, title=f"Raw ensemble ({name})"),
        CalibratedEnsemble(
            f"calibrated_ensemble_{model}", model=model, title=f"Calibrated ensemble ({name})"
        ),
    ]


def built_in_methods() -> dict[str, Method]:
    """The methods that come with regimecast, by name."""
    all_inputs = ("analysis", "corrected ensemble")
    methods = [
        Climatology("climatology", title="Climatology"),
        RecentClimatology("recent_climatology", title="Last ten years"),
        *(
            ConditionedClimatology(f"{driver}_climatology", (driver,), title=f"Past days by {name}")
            for driver, name in DRIVER_NAMES.items()
        ),
        *(
            ConditionedClimatology(
                f"{driver}_categorical",
                (driver,),
                sliding=False,
                title=f"Past days by {name} class",
            )
            for driver, name in DRIVER_NAMES.items()
        ),
        Markov("markov", title="Today's state, carried on"),
        LinearInverseModel("lim", title="Linear inverse model"),
        Regression("regression", title="Regression"),
        Ridge("ridge", title="Ridge regression"),
        Network("network", title="Neural network"),
        RawEnsemble("ensemble", title="Raw ensemble"),
        LaggedEnsemble("lagged_ensemble", title="Earlier ensemble run"),
        CalibratedEnsemble("calibrated_ensemble", title="Calibrated ensemble"),
        BayesianEnsemble("bayesian_ensemble", title="Bayesian ensemble"),
        Regression("regression_all", all_inputs, joint=True, title="Regression, all inputs"),
        Network(
            "network_ensemble",
            all_inputs,
            joint=True,
            slow_predictors=False,
            title="Network on the ensemble",
        ),
        Network("network_all", all_inputs, joint=True, title="Network, all inputs"),
    ]
    return {method.name: method for method in methods}
