"""A first settings file."""

from importlib.resources import files
from pathlib import Path

from postproc.errors import InputError
from tasks.base.settings.loading import FILE_NAME

TABLE = "\n[[ensemble]]\n"
ECMWF = f'{TABLE}source = "ecds"                      # ECMWF, with the token that `init` found\n'


def write_template(config: str | None, *, with_ecmwf: bool) -> Path:
    """Write it, with the open sources and perhaps ECMWF's ensemble first. Returns its path."""
    text = files(__package__).joinpath("template.toml").read_text("utf-8")
    if with_ecmwf:
        text = text.replace(TABLE, ECMWF + TABLE, 1)
    path = Path(config or FILE_NAME).absolute()
    if path.exists():
        raise InputError(f"{path} exists, and is left as it is", "Name another file with --config.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}", "Change it.") from None
    return path
