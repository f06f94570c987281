"""Write a back-test's files in one pass, so that memory does not grow with its length."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from postproc.errors import InputError
from postproc.impacts.periods import regime_outlooks
from tasks.base.outputs import append_csv, output_file
from tasks.base.settings import Settings
from tasks.base.store.objects import Objects
from tasks.bulletin.hindcast import Batch
from tasks.bulletin.impacts.hindcast import ImpactHindcast
from tasks.bulletin.trajectory_file import trajectory_writer


def write_hindcast(
    settings: Settings,
    store: Objects,
    batches: Iterable[Batch],
    out: Path,
    trajectories: Path | None = None,
    impacts: Path | None = None,
) -> int:
    """Write the files, and count the rows of `out`. A failure replaces none of them."""
    named = {"--out": out, "--trajectories": trajectories, "--impacts": impacts}
    paths = {option: path for option, path in named.items() if path}
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError(f"{' and '.join(paths)} must name different files.")
    impact_hindcast = ImpactHindcast(settings, store) if impacts else None
    count = 0
    with ExitStack() as stack:
        files = {option: stack.enter_context(output_file(p, option)) for option, p in paths.items()}
        if trajectories:
            writer = trajectory_writer(files["--trajectories"], simulated=settings.simulated)
            append_paths = stack.enter_context(writer)
        for batch in batches:
            append_csv(files["--out"], rows := batch.rows(settings))
            count += len(rows)
            for start, made in batch.trajectories() if trajectories or impacts else ():
                known_at = batch.known_at(settings, start)
                if trajectories:
                    append_paths(start, known_at, made)
                if impact_hindcast:
                    outlooks = regime_outlooks(
                        start, batch.table["forecast"].sel(start=str(start)), made
                    )
                    rows = impact_hindcast.rows(start, known_at, batch.history, outlooks)
                    append_csv(files["--impacts"], rows)
    return count
