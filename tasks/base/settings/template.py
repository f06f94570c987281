"""A first settings file."""

from importlib.resources import files
from pathlib import Path

from postproc.errors import InputError
from tasks.base.settings.loading import FILE_NAME


def write_template(config: str | None) -> Path:
    path = Path(config or FILE_NAME).absolute()
    if path.exists():
        raise InputError(f"{path} exists, and is left as it is. Name another file with --config.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files(__package__).joinpath("template.toml").read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Change it.") from None
    return path
