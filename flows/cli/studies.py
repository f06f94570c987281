"""The studies' commands."""

from pathlib import Path
from typing import Annotated

import typer

from flows.cli.options import Config, checked_config, config_path, open_service
from postproc.errors import InputError
from tasks.reports.studies.choices import Resample, Season, Solver, Timing, UserFiles

app = typer.Typer()
study = typer.Typer(no_args_is_help=True, help="Rerun one of the papers' analyses.")
app.add_typer(study, name="study")


Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")]
InSeason = Annotated[
    Season, typer.Option(help="The archive's starts to use. Winter is November to March.")
]
Methods = Annotated[
    list[str] | None, typer.Option("--method", metavar="NAME", help="A method; may be repeated.")
]
Periods = Annotated[
    list[str] | None,
    typer.Option(
        "--period", metavar="N", help="A week (3), fortnight (3-4) or lead; may be repeated."
    ),
]
File = Annotated[
    Path | None, typer.Option(metavar="NC", help="Your netCDF hindcast, in place of the archive.")
]
Observations = Annotated[
    Path | None, typer.Option(metavar="NC", help="Its observations, if in another file.")
]
Variable = Annotated[str | None, typer.Option(metavar="NAME", help="The variable, if in doubt.")]
Dimension = Annotated[str | None, typer.Option(metavar="NAME", help="The dimension, if in doubt.")]
Stride = Annotated[int, typer.Option(min=1, help="Keep every so many grid points.")]


@study.command()
def windows(
    out: Out,
    methods: Methods = None,
    protocol: Annotated[
        Timing, typer.Option(help="Drivers as a bulletin knows them, or on the start day.")
    ] = Timing.OPERATIONAL,
    season: InSeason = Season.WINTER,
    config: Config = None,
) -> None:
    """Windows of opportunity after each driver state; for the ensemble, or else the LIM."""
    path = _checked(config, methods)
    from flows.servers import run_flow
    from flows.studies import windows_flow

    run_flow(windows_flow, path, out, methods or [], protocol, season)
    _done(out, "windows")


@study.command()
def onsets(
    out: Out, methods: Methods = None, season: InSeason = Season.WINTER, config: Config = None
) -> None:
    """Forecasts around regime onsets; for every method in the settings by default."""
    path = _checked(config, methods)
    from flows.servers import run_flow
    from flows.studies import onsets_flow

    run_flow(onsets_flow, path, out, methods or [], season)
    _done(out, "onsets")


@study.command()
def signal(
    out: Out,
    file: File = None,
    observations: Observations = None,
    experiment: Annotated[
        Path | None, typer.Option(metavar="NC", help="A second experiment, to set against --file.")
    ] = None,
    nao: Annotated[bool, typer.Option("--nao", help="Add the NAO of sea-level pressure.")] = False,
    pna: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add the PNA, fitted to this published index."),
    ] = None,
    variable: Variable = None,
    observed_variable: Variable = None,
    start_dim: Dimension = None,
    member_dim: Dimension = None,
    lead_dim: Dimension = None,
    time_dim: Dimension = None,
    periods: Periods = None,
    stride: Stride = 1,
    resample: Annotated[
        Resample, typer.Option(help="What the bootstrap draws. The paper draws starts.")
    ] = Resample.YEARS,
    season: InSeason = Season.WINTER,
    config: Config = None,
) -> None:
    """Signal, noise, actual and perfect-model skill, and the members needed."""
    names = variable, observed_variable, start_dim, member_dim, lead_dim, time_dim
    _require_one_source(file, season, any((observations, experiment, nao, pna, *names, stride > 1)))
    if file:
        from tasks.base.outputs import output_folder
        from tasks.reports.studies.signal import signal_of_files

        files = UserFiles(file, observations, experiment, *names, stride, tuple(periods or ()))
        with output_folder(out) as folder:
            signal_of_files(folder, files, resample, nao=nao, pna=pna)
    else:
        path = checked_config(config)
        from flows.servers import run_flow
        from flows.studies import signal_flow

        run_flow(signal_flow, path, out, periods or [], resample, season)
    _done(out, "signal")


@study.command()
def interannual(
    out: Out,
    el_nino: Annotated[float, typer.Option(min=0, help="The lowest El Nino winter index.")] = 2.0,
    la_nina: Annotated[float, typer.Option(max=0, help="The highest La Nina winter index.")] = -1.5,
    config: Config = None,
) -> None:
    """Six winter regimes: hard against sequential assignment, and their response to ENSO."""
    path = checked_config(config)
    from flows.servers import run_flow
    from flows.studies import interannual_flow

    run_flow(interannual_flow, path, out, el_nino, la_nina)
    _done(out, "interannual")


@study.command()
def weights(
    out: Out,
    file: File = None,
    observations: Observations = None,
    variable: Variable = None,
    observed_variable: Variable = None,
    start_dim: Dimension = None,
    member_dim: Dimension = None,
    lead_dim: Dimension = None,
    time_dim: Dimension = None,
    periods: Periods = None,
    stride: Stride = 1,
    solver: Annotated[
        Solver, typer.Option(help="The exact optimum, or the far slower genetic algorithm.")
    ] = Solver.EXACT,
    season: InSeason = Season.WINTER,
    config: Config = None,
) -> None:
    """Member weights at each grid point against the plain mean, out of sample."""
    names = variable, observed_variable, start_dim, member_dim, lead_dim, time_dim
    _require_one_source(file, season, any((observations, *names)))
    if file:
        from tasks.base.outputs import output_folder
        from tasks.reports.studies.weights import weights_of_files

        files = UserFiles(file, observations, None, *names, stride, tuple(periods or ()))
        with output_folder(out) as folder:
            weights_of_files(folder, files, solver)
    else:
        path = checked_config(config)
        from flows.servers import run_flow
        from flows.studies import weights_flow

        run_flow(weights_flow, path, out, periods or [], solver, season, stride)
    _done(out, "weights")


def _checked(config: Path | None, methods: list[str] | None) -> str | None:
    from tasks.reports.studies.archive import check_methods

    check_methods(open_service(config).settings, methods or [])
    return config_path(config)


def _require_one_source(file: Path | None, season: Season, describes_file: bool) -> None:
    if describes_file and not file:
        raise InputError("Those options describe a netCDF hindcast", "Name it with --file.")
    if file and season == Season.SUMMER:
        raise InputError("--season applies to the archive. All of a file's starts are used.")


def _done(out: Path, name: str) -> None:
    print(f"Wrote {out / name}.html and its tables")
