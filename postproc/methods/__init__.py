"""The forecast methods: our own, and those that installed packages add."""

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
from postproc.names import DRIVER_NAMES


def available_methods() -> dict[str, Method]:
    """Every method that can be trained or run, by name, with climatology first."""
    methods = built_in_methods()
    return methods | installed_methods(frozenset(methods))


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
        Regression("regression_all", all_inputs, title="Regression, all inputs"),
        Network(
            "network_ensemble", all_inputs, slow_predictors=False, title="Network on the ensemble"
        ),
        Network("network_all", all_inputs, title="Network, all inputs"),
    ]
    return {method.name: method for method in methods}
