"""The papers that reports follow, and the words for the data that they use."""

from pathlib import Path

from tasks.base.settings import Settings

WINDOWS_PAPER = (
    'Mockert et al., "Windows of opportunity in subseasonal weather regime forecasting: A '
    'statistical-dynamical approach", arXiv:2505.02680.'
)
SIGNAL_PAPER = (
    '"Signal, noise and skill in sub-seasonal forecasts: the role of teleconnections", '
    "egusphere-2025-2556."
)
REGIMES_PAPER = (
    'Falkena et al. 2023, "A Bayesian Approach to Atmospheric Circulation Regime Assignment", '
    "doi:10.1175/JCLI-D-22-0419.1."
)
WEIGHTS_PAPER = "Ratnam et al. 2019, on weighting an ensemble's members with a genetic algorithm."
MAX_FILES = 3


def describe_analysis(settings: Settings) -> str:
    """One sentence on where the observed heights come from."""
    analysis = settings.analysis
    if analysis.source == "simulated":
        return "Observed 500 hPa heights are simulated."
    if analysis.source != "files":
        return "Observed 500 hPa heights are ERA5's."
    names = ", ".join(Path(place).name for place in analysis.files[:MAX_FILES])
    more = " and others" if len(analysis.files) > MAX_FILES else ""
    return f"Observed 500 hPa heights are from {names}{more}."


def describe_inputs(settings: Settings) -> str:
    """The same, with the ensembles that the forecasts may use."""
    names = [table.name for table in settings.ensembles]
    ensembles = f"Ensembles: {', '.join(names)}." if names else "There is no ensemble."
    return f"{describe_analysis(settings)} {ensembles}"
