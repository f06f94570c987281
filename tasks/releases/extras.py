"""What a release learns for the bulletin, beside the forecast itself."""

from postproc.arrays import Arrays
from postproc.cases.inputs import Inputs
from postproc.model.training import Training
from tasks.service import Service


def learn_extras(service: Service, inputs: Inputs, training: Training) -> Arrays:
    """`inputs` end at the cut-off, and nothing dated after it may be used."""
    return {}
