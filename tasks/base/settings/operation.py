"""Settings for unattended operation."""

from datetime import datetime
from typing import Annotated, Literal

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field

from tasks.base.settings.addresses import PublicAddress
from tasks.base.settings.section import AnyCase, Section


def _cron(line: str) -> str:
    try:
        CronSim(line, datetime(2000, 1, 1))
    except CronSimError as error:
        raise ValueError(f'{error}; write five fields, as in "0 9 * * *"') from None
    if len(fields := line.split()) != 5:
        raise ValueError('write five fields, as in "0 9 * * *"')
    return " ".join(fields)


Cron = Annotated[str, AfterValidator(_cron)]


class S3Settings(Section):
    """The [s3] table."""

    endpoint: PublicAddress | None = None
    """For a server other than Amazon's. Without it, boto3 reads `AWS_ENDPOINT_URL`."""
    region: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9-]*$")
    """Without it, boto3 reads `AWS_DEFAULT_REGION`."""
    addressing: Annotated[Literal["auto", "path", "virtual"], AnyCase] = "auto"
    """Whether the bucket's name goes in the path or the host."""
    attempts: int = Field(4, ge=1, le=20)
    """For each request."""


class OperationSettings(Section):
    """The [operation] table."""

    name: str = Field("regimecast", pattern=r"^[a-z][a-z0-9-]{0,31}$")
    """Tells apart services that share a Prefect server or a Sentry project."""
    public_url: PublicAddress | None = None
    """The address of `public/`, which `watch` then reads as a reader would."""
    dask_address: str | None = Field(None, min_length=1)
    """A Dask scheduler, for decoding, `evaluate` and the studies."""
    catch_up_days: int = Field(90, ge=0, le=3660)
    """How far back missed starts are issued."""
    verify_cron: Cron = "0 21 * * *"
    """When `verify` runs, in UTC."""
    train_cron: Cron = "0 22 1 * *"
    """When `train` runs."""
    watch_cron: Cron = "30 * * * *"
    """When `watch` runs."""
    notify_every_bulletin: bool = False
    """Otherwise readers hear only of a new headline, a degraded bulletin and a withdrawal."""
    monitors: tuple[Annotated[Literal["issue", "verify", "train", "watch"], AnyCase], ...] = (
        "watch",
    )
    """The jobs that check in with Sentry, whose plans include one cron monitor."""
