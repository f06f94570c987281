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

    # None leaves these to boto3, which reads AWS_ENDPOINT_URL and AWS_DEFAULT_REGION.
    endpoint: PublicAddress | None = None
    region: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9-]*$")
    addressing: Annotated[Literal["auto", "path", "virtual"], AnyCase] = "auto"
    attempts: int = Field(4, ge=1, le=20)


class OperationSettings(Section):
    """The [operation] table."""

    # Tells apart services that share a Prefect server or a Sentry project.
    name: str = Field("regimecast", pattern=r"^[a-z][a-z0-9-]{0,31}$")
    # Where readers find `public/`. None reads it through the store.
    public_url: PublicAddress | None = None
    dask_address: str | None = Field(None, min_length=1)
    catch_up_days: int = Field(90, ge=0, le=3660)
    verify_cron: Cron = "0 21 * * *"
    train_cron: Cron = "0 22 1 * *"
    watch_cron: Cron = "30 * * * *"
    # Otherwise readers hear only of a new headline, a degraded bulletin and a withdrawal.
    notify_every_bulletin: bool = False
    # The jobs that check in with Sentry, whose plans include one cron monitor.
    monitors: tuple[Annotated[Literal["issue", "verify", "train", "watch"], AnyCase], ...] = (
        "watch",
    )
