"""The forecast methods. Adding one is a new module and a line in METHODS."""

from postproc.methods.base import Method
from postproc.methods.climatology import Climatology, RecentClimatology
from postproc.methods.conditioned import ConditionedClimatology
from postproc.methods.ensemble import CalibratedEnsemble, LaggedEnsemble, RawEnsemble
from postproc.methods.lim import LinearInverseModel
from postproc.methods.markov import BayesianEnsemble, Markov
from postproc.methods.network import Network
from postproc.methods.regression import Regression
from postproc.methods.ridge import Ridge
from postproc.names import DRIVERS

_EVERYTHING = ("analysis", "corrected ensemble")

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        Climatology("climatology"),
        RecentClimatology("recent_climatology"),
        *(ConditionedClimatology(f"{d}_climatology", (d,)) for d in DRIVERS),
        *(ConditionedClimatology(f"{d}_categorical", (d,), sliding=False) for d in DRIVERS),
        Markov("markov"),
        LinearInverseModel("lim"),
        Regression("regression"),
        Ridge("ridge"),
        Network("network"),
        RawEnsemble("ensemble"),
        LaggedEnsemble("lagged_ensemble"),
        CalibratedEnsemble("calibrated_ensemble"),
        BayesianEnsemble("bayesian_ensemble"),
        Regression("regression_all", _EVERYTHING),
        Network("network_ensemble", _EVERYTHING, slow_predictors=False),
        Network("network_all", _EVERYTHING),
    )
}
