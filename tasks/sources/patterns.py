"""The regime patterns that the settings name."""

from pathlib import Path

import numpy as np

from postproc.errors import InputError
from postproc.regimes.fitting import OfficialScale
from tasks.readers.patterns import read_patterns
from tasks.service import Service


def load_patterns(service: Service) -> tuple[np.ndarray | None, OfficialScale | None]:
    """On the product grid and in regime order, or None if they are to be fitted."""
    choice = service.settings.patterns
    if choice == "fit":
        return None, None
    if choice == "official":
        raise InputError('Set regimes.patterns to "fit" or to a file.')
    return np.asarray(read_patterns(Path(choice))), None
