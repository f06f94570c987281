"""Which index definition a training uses."""

import logging
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np

from postproc.arrays import fingerprint
from postproc.calendar import as_date
from postproc.errors import InputError, ServiceError
from postproc.regimes.fitting import OfficialScale, fit_definition, require_long_record
from postproc.regimes.index import AREA, Definition
from tasks.archive.analyses import archived_years
from tasks.archive.loading import load_analysis, load_heights
from tasks.base.settings import Settings
from tasks.base.store.objects import Damaged, Objects
from tasks.releases.index import ReleaseEntry, read_releases
from tasks.releases.revisions import ANALYSIS, rewritten_inputs
from tasks.releases.stored import load_definition
from tasks.sources.patterns import are_at_hand, load_patterns

log = logging.getLogger(__name__)


def definition_for(
    settings: Settings, store: Objects, cut_off: np.datetime64
) -> tuple[Definition, str]:
    """The definition, and a name for the patterns it was made from.

    It defines the truth, so one in use is kept, unless the patterns or the analysis record have
    changed, it saw days after the cut-off, or its cells' areas are not the grid's.
    """
    years = archived_years(store, "height")
    days = sum(int((year["day"] <= cut_off).sum()) for year in years)
    require_long_record(days, f"The analysis archive up to {cut_off}")
    patterns, official = load_patterns(settings, store)
    recipe = _patterns_name(patterns, official)
    outdated, rewritten = None, set()
    for release in reversed(read_releases(store).promoted()):
        is_usable = release.patterns == recipe and release.definition_last_day <= as_date(cut_off)
        if not is_usable or release.definition in rewritten:
            continue
        try:
            stored = load_definition(store, release.definition)
        except Damaged as fault:
            log.warning("%s", fault)
            continue
        if np.allclose(stored.area, AREA):
            if ANALYSIS not in rewritten_inputs(store, release.id, load_analysis(store, stored)):
                return stored, recipe
            rewritten.add(release.definition)
        outdated = outdated or stored
    if rewritten:
        log.warning(
            "The analysis record has changed since the releases in use were trained. The index is "
            "refitted to it, and the new release is not compared with them."
        )
    log.info("Fitting the index definition")
    heights = load_heights(store, cut_off)
    if outdated and patterns is None:
        # Clustering again could find other regimes.
        refitted = fit_definition(heights, patterns=outdated.patterns)
        return replace(refitted, origin="fit", name_correlation=outdated.name_correlation), recipe
    return fit_definition(heights, patterns=patterns, official=official), recipe


def patterns_have_changed(settings: Settings, store: Objects, release: ReleaseEntry) -> bool:
    """Whether the settings name other patterns than a release's. Nothing is downloaded to tell."""
    with suppress(InputError, ServiceError):
        if are_at_hand(settings, store):
            return _patterns_name(*load_patterns(settings, store)) != release.patterns
    return False


def _patterns_name(patterns: np.ndarray | None, official: OfficialScale | None) -> str:
    if patterns is None:
        return "fit"
    return fingerprint({"patterns": patterns} | (asdict(official) if official else {}))
