"""What a release learns for the bulletin, beside the forecast itself."""

from postproc.arrays import Arrays, nest
from postproc.cases.inputs import Inputs
from postproc.model.training import Training
from tasks.bulletin.opportunity import learn_windows
from tasks.impacts.forecasting import learn_impacts
from tasks.service import Service


def learn_extras(service: Service, inputs: Inputs, training: Training) -> Arrays:
    """`inputs` end at the cut-off, and nothing dated after it may be used."""
    impacts = learn_impacts(service.settings, training)
    return nest("impacts", impacts) | nest("windows", learn_windows(training))
