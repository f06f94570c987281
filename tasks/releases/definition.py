"""Which index definition a training uses."""

import logging
from dataclasses import asdict, replace

import numpy as np

from postproc.arrays import fingerprint
from postproc.calendar import as_date
from postproc.regimes.fitting import fit_definition, require_long_record
from postproc.regimes.index import Definition
from tasks.archive.analyses import archived_years
from tasks.archive.loading import load_heights
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.releases.index import read_releases
from tasks.releases.stored import load_definition
from tasks.sources.patterns import load_patterns

log = logging.getLogger(__name__)


def definition_for(
    settings: Settings, store: Objects, cut_off: np.datetime64
) -> tuple[Definition, str]:
    """The definition, and a name for the patterns it was made from.

    It defines the truth, so one in use is kept unless the patterns have changed, it saw days
    after the cut-off, or it gives edge cells their whole area.
    """
    years = archived_years(store, "height")
    days = sum(int((year["day"] <= cut_off).sum()) for year in years)
    require_long_record(days, f"The analysis archive up to {cut_off}")
    patterns, official = load_patterns(settings, store)
    recipe = "fit"
    if patterns is not None:
        recipe = fingerprint({"patterns": patterns} | (asdict(official) if official else {}))
    outdated = None
    for release in reversed(read_releases(store).promoted()):
        if release.patterns == recipe and release.definition_last_day <= as_date(cut_off):
            if (stored := load_definition(store, release.definition)).area is not None:
                return stored, recipe
            outdated = outdated or stored
    log.info("Fitting the index definition")
    heights = load_heights(store, cut_off)
    if outdated and patterns is None:
        # Clustering again could find other regimes, and only the weights were wrong.
        refitted = fit_definition(heights, patterns=outdated.patterns)
        return replace(refitted, origin="fit", name_correlation=outdated.name_correlation), recipe
    return fit_definition(heights, patterns=patterns, official=official), recipe
