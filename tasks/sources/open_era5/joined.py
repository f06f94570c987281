"""WeatherBench 2 and ARCO as one record, with the seam between them checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from functools import cached_property

import numpy as np

from postproc.errors import ServiceError
from postproc.regimes.grid import cell_areas
from tasks.archive.catalogue import VariableName
from tasks.base.settings.providers import ProviderSettings
from tasks.sources.buckets.client import Client, NotInBucket, WrongReply
from tasks.sources.open_era5.copies import Era5Copy
from tasks.sources.open_era5.plans import WEATHERBENCH_DAYS, is_in_weatherbench
from tasks.sources.web import without_secrets

SEAM_DAYS = [WEATHERBENCH_DAYS[1] - timedelta(back) for back in range(1, 10)]
# The root mean square difference allowed, in metres. Six hours of weather make about 20.
SEAM_TOLERANCE = 6.0


class JoinedCopies:
    """Each copy is opened when it is first needed. Open it before threads use `field`."""

    def __init__(self, client: Client, providers: ProviderSettings) -> None:
        self.client, self._providers = client, providers

    @cached_property
    def weatherbench(self) -> Era5Copy:
        with self.explained("weatherbench_url"):
            return Era5Copy(self.client, self._providers.weatherbench_url)

    @cached_property
    def arco(self) -> Era5Copy:
        with self.explained("arco_url"):
            copy = Era5Copy(self.client, self._providers.arco_url)
            if not copy.states_its_end:
                raise WrongReply("it has no attribute valid_time_stop")
        return copy

    def field(self, variable: VariableName, day: date) -> np.ndarray | str:
        """As `Era5Copy.field`, or the reason in words why neither copy gives it."""
        copies = [self.weatherbench] if is_in_weatherbench(variable, day) else []
        for copy in (*copies, self.arco):
            try:
                return copy.field(variable, day)
            except (NotInBucket, WrongReply) as fault:
                reason = str(fault)
        return reason

    def check_seam(self, days: list[date] = SEAM_DAYS) -> float:
        """The largest root mean square difference of heights on days that both hold, in metres.

        Raises:
            ServiceError: If it shows that they are not the same field.
        """
        with self.explained("weatherbench_url"):
            early = np.array([self.weatherbench.field("height", day) for day in days])
        with self.explained("arco_url"):
            late = np.array([self.arco.field("height", day) for day in days])
        differences = np.sqrt(((early - late) ** 2 * cell_areas()).sum(axis=(1, 2)))
        if differences.max() > SEAM_TOLERANCE:
            raise ServiceError(
                f"WeatherBench 2 and ARCO differ by {differences.max():.1f} m on "
                f"{days[differences.argmax()]}, where under {SEAM_TOLERANCE:g} is expected, so "
                "they were not joined",
                "Check providers.weatherbench_url and providers.arco_url, or set analysis.source "
                '= "era5".',
            )
        return float(differences.max())

    @contextmanager
    def explained(self, setting: str) -> Iterator[None]:
        """Turn a copy's fault into a message that names its setting."""
        try:
            yield
        except (NotInBucket, WrongReply) as fault:
            url = without_secrets(getattr(self._providers, setting))
            raise ServiceError(
                f"The copy of ERA5 at {url} cannot be used: {fault}",
                f'Check providers.{setting}, or set analysis.source = "era5".',
            ) from None
