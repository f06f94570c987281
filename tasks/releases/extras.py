"""What a release learns for the bulletin, beside the forecast itself."""

from postproc.arrays import Arrays, nest
from postproc.cases.inputs import Inputs
from postproc.model.training import Training
from postproc.studies.release_windows import learn_windows
from tasks.base.settings import Settings
from tasks.bulletin.impacts.forecasting import learn_impacts
from tasks.releases.paths import path_arrays


def learn_extras(settings: Settings, inputs: Inputs, training: Training) -> Arrays:
    """`inputs` end at the cut-off, and nothing dated after it may be used."""
    impacts = learn_impacts(settings, training)
    return (
        nest("impacts", impacts)
        | nest("windows", learn_windows(training))
        | nest("paths", path_arrays(inputs, training))
    )
