"""Settings for the live providers."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from tasks.base.settings.addresses import web_address
from tasks.base.settings.section import Section, listed

Root = Annotated[str, AfterValidator(web_address), AfterValidator(lambda url: url.rstrip("/"))]
Mirrors = Annotated[tuple[Root, ...], BeforeValidator(listed), Field(min_length=1, max_length=8)]
GOOGLE = "https://storage.googleapis.com"


class ProviderSettings(Section):
    """The [providers] table."""

    cds_url: Root = "https://cds.climate.copernicus.eu/api"
    """The Climate Data Store. `CDSAPI_URL` and `url:` in `~/.cdsapirc` are not read."""
    ecds_url: Root = "https://ecds.ecmwf.int/api"
    """The ECMWF Data Store."""
    psl_url: Root = "https://psl.noaa.gov"
    """The host of ROMI and the TNA index."""
    cpc_url: Root = "https://www.cpc.ncep.noaa.gov"
    """The host of the ENSO and QBO indices."""
    cpc_daily_url: Root = "https://ftp.cpc.ncep.noaa.gov"
    """The host of the daily NAO, AO and AAO."""
    weatherbench_url: Root = (
        f"{GOOGLE}/weatherbench2/datasets/era5/"
        "1959-2023_01_10-6h-240x121_equiangular_with_poles_conservative.zarr"
    )
    """The copy of ERA5 up to January 2023."""
    arco_url: Root = f"{GOOGLE}/gcp-public-data-arco-era5/ar/full_37-1h-0p25deg-chunk-1.zarr-v3"
    """The copy of ERA5 since then."""
    gefs_urls: Mirrors = (
        "https://noaa-gefs-pds.s3.amazonaws.com",
        f"{GOOGLE}/gfs-ensemble-forecast-system",
        "https://noaagefs.blob.core.windows.net/gefs",
    )
    """GEFS's runs. The first must keep them all, and the others are mirrors. NOMADS is left out,
    since it allows only 120 requests a minute."""
    gefs_reforecast_urls: Mirrors = ("https://noaa-gefs-retrospective.s3.amazonaws.com",)
    """The same for its reforecasts."""
    gefs_path: str = "gefs.{start:%Y%m%d}/00/atmos/pgrb2ap5/ge{member}.t00z.pgrb2a.0p50.f{hours:03}"
    """A run's file. NOAA has announced that version 13 will change it."""
    patterns_url: str = "doi:10.5281/zenodo.18154492/wr_data_package_V1.1.zip"
    """The package of the official patterns."""
    patterns_sha256: str = Field(
        "dc942ff2a1b3da6dedd3b0b2fadda017fff9e8fc10228ace31c2209a9be7dc62",
        pattern=r"^[0-9a-f]{64}$",
    )
    """Its hash."""

    first_year: int = Field(1979, ge=1940, le=2100)
    """Of ERA5. Earlier reforecasts are not fetched."""
    reforecast_years: int = Field(20, ge=1, le=20)
    """The newest years of reforecasts to fetch."""
    reforecast_stride: int = Field(1, ge=1, le=6)
    """Every so many of ECMWF's sets. Every sixth still leaves three in the bias window."""
    forecast_members: int = Field(101, ge=2, le=255)
    """Of an ECMWF run. A reply with fewer is refused."""
    reforecast_members: int = Field(11, ge=2, le=255)
    """The same for its reforecasts."""

    gefs_members: int = Field(31, ge=2, le=31)
    """Of each GEFS run."""
    gefs_reforecast_members: int = Field(5, ge=2, le=11)
    """Raising it fetches only the new members."""
    gefs_reforecast_stride: int = Field(2, ge=1, le=2)
    """Every so many Wednesdays. Every second still leaves four a year in the bias window."""
    gefs_wind: bool = False
    """Also fetch GEFS's own vortex wind, which doubles its download."""

    connections: int = Field(48, ge=1, le=128)
    """Open at once to each host of open data."""
    jobs: int = Field(4, ge=1, le=4)
    """Queued at once at ECMWF by one command."""
    wait_minutes: float = Field(60, gt=0, le=1440)
    """For a start's jobs, at each try."""
    outage_minutes: float = Field(30, ge=0, le=1440)
    """How long a failing service is borne."""
    job_hours: float = Field(48, gt=0, le=480)
    """After which a queued job is cancelled."""

    @field_validator("gefs_path")
    @classmethod
    def _names_one_file(cls, path: str) -> str:
        first: dict[str, object] = {"start": date(2026, 1, 1), "member": "c00", "hours": 0}
        changes = (first, {"start": date(2026, 1, 2)}, {"member": "p01"}, {"hours": 24})
        try:
            if len({path.format(**first | change) for change in changes}) == len(changes):
                return path.strip("/")
        except (KeyError, IndexError, ValueError, AttributeError, TypeError):
            pass
        raise ValueError("it must hold {start:%Y%m%d}, {member} and {hours:03}, and no other field")
