"""Every command, from its `--help`."""

import re
from collections.abc import Iterator

from typer.testing import CliRunner

from flows.cli import app

INTRODUCTION = """\
Every command takes `--help`, and `--config FILE` for [settings](settings.md) other than
`regimecast.toml`. Days are written as `2010-01-04`. Results go to standard output, and logs to
standard error. The exit status is 0 on success, 2 for bad input or settings, and 1 otherwise.

`issue`, `verify` and `demo` record their runs on the Prefect server at `PREFECT_API_URL`, or on
that of a running `serve`. With neither, they start a temporary one. Telemetry is off."""


COMMON_OPTIONS = re.compile(r"^  --(config|help) .*\n", re.MULTILINE)


def commands() -> Iterator[str]:
    yield from ("# Commands", INTRODUCTION)
    yield from _help_of()


def _help_of(*command: str) -> Iterator[str]:
    text = CliRunner().invoke(app, [*command, "--help"], prog_name="regimecast", terminal_width=110)
    own, _, listed = text.output.partition("\nCommands:\n")
    for name in sorted(re.findall(r"^  (\S+)", listed, re.MULTILINE)):
        yield from _help_of(*command, name)
    if not listed:
        yield f"## {' '.join(command)}"
        usage = COMMON_OPTIONS.sub("", own).strip().removesuffix("Options:").strip()
        yield f"```text\n{usage}\n```"
