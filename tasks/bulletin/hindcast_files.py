"""Write a back-test's files in one pass, so that memory does not grow with its length."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from postproc.errors import InputError
from tasks.base.outputs import append_csv, output_file
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.event_hindcast import EventHindcast, observed_paths
from tasks.bulletin.hindcast import Batch
from tasks.bulletin.impacts.hindcast import ImpactHindcast
from tasks.bulletin.impacts.series import impacts_in_use
from tasks.bulletin.trajectory_file import trajectory_writer


def write_hindcast(
    settings: Settings,
    store: Objects,
    batches: Iterable[Batch],
    out: Path,
    trajectories: Path | None = None,
    impacts: Path | None = None,
    events: Path | None = None,
) -> int:
    """Write the files, and count the rows of `out`. A failure replaces none of them."""
    named = {"--out": out, "--trajectories": trajectories, "--impacts": impacts, "--events": events}
    paths = {option: path for option, path in named.items() if path}
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError(f"{' and '.join(paths)} must name different files.")
    if impacts and not impacts_in_use(settings):
        raise InputError("--impacts: the settings name no series", "Add an [[impacts]] table.")
    chances = EventHindcast(settings) if events else None
    series = ImpactHindcast(settings, store) if trajectories or impacts or events else None
    count = 0
    with ExitStack() as stack:
        files = {option: stack.enter_context(output_file(p, option)) for option, p in paths.items()}
        if trajectories and series:
            append_paths = stack.enter_context(
                trajectory_writer(
                    files["--trajectories"], series.units, simulated=settings.simulated
                )
            )
        for batch in batches:
            append_csv(files["--out"], rows := batch.rows(settings))
            count += len(rows)
            if series is None:
                continue
            for start, made in batch.trajectories():
                known_at = batch.known_at(settings, start)
                forecasts = series.forecast(start, batch.history, made)
                if trajectories:
                    append_paths(start, known_at, made, forecasts.forecast)
                if impacts:
                    append_csv(files["--impacts"], series.rows(start, known_at, forecasts))
                if chances:
                    observed = observed_paths(batch.inputs, start, series.observed(start))
                    append_csv(files["--events"], chances.rows(known_at, made, forecasts, observed))
        if chances:
            chances.require_rows()
    return count
