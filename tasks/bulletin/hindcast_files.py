"""Write a back-test's files in one pass, so that memory does not grow with its length."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from postproc.errors import InputError
from tasks.base.outputs import append_csv, output_file
from tasks.base.settings import Settings
from tasks.bulletin.hindcast import Batch
from tasks.bulletin.trajectory_file import trajectory_writer


def write_hindcast(
    settings: Settings, batches: Iterable[Batch], out: Path, trajectories: Path | None = None
) -> int:
    """Write the files, and count the rows of `out`. A failure replaces none of them."""
    named = {"--out": out, "--trajectories": trajectories}
    paths = {option: path for option, path in named.items() if path}
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError(f"{' and '.join(paths)} must name different files.")
    count = 0
    with ExitStack() as stack:
        files = {option: stack.enter_context(output_file(p, option)) for option, p in paths.items()}
        if trajectories:
            writer = trajectory_writer(files["--trajectories"], simulated=settings.simulated)
            append_paths = stack.enter_context(writer)
        for batch in batches:
            append_csv(files["--out"], rows := batch.rows(settings))
            count += len(rows)
            if trajectories:
                for start, made in batch.trajectories():
                    append_paths(start, settings.schedule.issue_time(start), made)
    return count
