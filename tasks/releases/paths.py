"""What a release makes trajectories with."""

import logging

from postproc.arrays import Arrays, unnest
from postproc.cases.inputs import Inputs
from postproc.errors import InsufficientData
from postproc.model.training import Training
from postproc.trajectories.generation import PathModel
from tasks.releases.stored import Release

log = logging.getLogger(__name__)


def learn_paths(inputs: Inputs, training: Training) -> PathModel | None:
    """None, with a warning, if the record has too many gaps."""
    try:
        return PathModel.fit(inputs, training.model.basis, training.cases)
    except InsufficientData as reason:
        log.warning("Trajectories are left out: %s.", reason)
        return None


def path_arrays(inputs: Inputs, training: Training) -> Arrays:
    """The model of daily paths that a training gives, as arrays for storage."""
    model = learn_paths(inputs, training)
    return model.to_arrays() if model else {}


def load_paths(release: Release, inputs: Inputs) -> PathModel | None:
    """The release's own, or else what the record alone gives."""
    if arrays := unnest("paths", release.extras):
        return PathModel.from_arrays(arrays, release.model.basis)
    try:
        return PathModel.from_record(inputs, release.model.basis)
    except InsufficientData:
        return None
