"""Whether the values that a release was trained on have since been rewritten."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import xarray as xr

from postproc.arrays import Arrays, nest, unnest
from postproc.calendar import DAY, as_days
from postproc.cases.inputs import Inputs
from postproc.errors import InputError
from postproc.quality.record import revision_size
from tasks.archive.catalogue import read_catalogue
from tasks.archive.deliveries import delivery_file
from tasks.archive.drivers import read_driver_file
from tasks.base.store.formats import encode_arrays, read_arrays
from tasks.base.store.kinds import TRAINED_VALUES
from tasks.base.store.objects import Damaged, Objects
from tasks.releases.index import read_releases

# Providers routinely revise values that are newer than this.
FINAL_AFTER = 90 * DAY
# The RMS change, in standard deviations, beyond which what a release learned no longer applies.
REWRITTEN = 0.1
# The analysis's name among the drivers'. No driver's name has a space.
ANALYSIS = "analysis record"


def final_values(inputs: Inputs, cut_off: np.datetime64) -> Arrays:
    """The `day` and `values` of each driver and of the unfiltered index, where they are final."""
    arrays: Arrays = {}
    for name, days, values in _series(inputs):
        final = days <= cut_off - FINAL_AFTER
        arrays |= nest(name, {"day": days[final], "values": values[final].astype(np.float32)})
    return arrays


def save_final_values(store: Objects, release: str, arrays: Arrays) -> None:
    """Overwrites, since a driver that no method uses can change without a new release id."""
    store.write(TRAINED_VALUES.key(release=release), encode_arrays(arrays, compress=True))


def revision_sizes(store: Objects, release: str, inputs: Inputs) -> dict[str, float]:
    """How far each input's final values have moved since a release was trained on them.

    Args:
        inputs: Under the release's own index definition.

    Returns:
        By a driver's name or ANALYSIS, the RMS change in standard deviations of the old values.
    """
    trained, sizes = _trained_values(store, release), {}
    for name, days, values in _series(inputs):
        if old := unnest(name, trained):
            sizes[name] = revision_size(old["day"], old["values"], days, values)
    return sizes


def rewritten_inputs(store: Objects, release: str, inputs: Inputs) -> list[str]:
    """The names in `revision_sizes` whose values a release can no longer be served with."""
    sizes = revision_sizes(store, release, inputs)
    return [name for name, size in sizes.items() if size > REWRITTEN]


def earlier_values(store: Objects, release: str, inputs: Inputs) -> dict[str, xr.DataArray]:
    """By driver, the values that a release was trained on from before the series now begins."""
    trained, earlier = _trained_values(store, release), {}
    for name, series in inputs.drivers.items():
        old = unnest(name, trained)
        if old and len(series) and (rows := old["day"] < as_days(series["day"])[0]).any():
            days = {"day": old["day"][rows].astype("datetime64[ns]")}
            earlier[name] = xr.DataArray(old["values"][rows], days, series.dims)
    return earlier


def _series(inputs: Inputs) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    yield ANALYSIS, inputs.days, inputs.definition.unfiltered_index(inputs.analysis, inputs.days)
    for name, series in inputs.drivers.items():
        yield name, as_days(series["day"]), series.values


def _trained_values(store: Objects, release: str) -> Arrays:
    with suppress(Damaged):
        if (arrays := read_arrays(store, TRAINED_VALUES.key(release=release))) is not None:
            return arrays
    return _drivers_at_training(store, release)


def _drivers_at_training(store: Objects, release: str) -> Arrays:
    """Where a release's values are lacking, the archive still has each driver's versions."""
    arrays: Arrays = {}
    deliveries = [delivery for delivery in read_catalogue(store).deliveries if delivery.driver]
    for entry in (entry for entry in read_releases(store).releases if entry.id == release):
        versions = {str(d.driver): d for d in deliveries if d.fetched_at <= entry.trained_at}
        replaced = {d.driver for d in deliveries if d.fetched_at > entry.trained_at}
        for name in versions.keys() & replaced:
            with suppress(InputError), delivery_file(store, versions[name]) as path:
                series = read_driver_file(str(name), path, versions[name].name)
                days = as_days(series["day"])
                final = days <= np.datetime64(entry.cut_off) - FINAL_AFTER
                arrays |= nest(str(name), {"day": days[final], "values": series.values[final]})
    return arrays
