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
    ecds_url: Root = "https://ecds.ecmwf.int/api"
    psl_url: Root = "https://psl.noaa.gov"
    cpc_url: Root = "https://www.cpc.ncep.noaa.gov"
    cpc_daily_url: Root = "https://ftp.cpc.ncep.noaa.gov"
    weatherbench_url: Root = (
        f"{GOOGLE}/weatherbench2/datasets/era5/"
        "1959-2023_01_10-6h-240x121_equiangular_with_poles_conservative.zarr"
    )
    arco_url: Root = f"{GOOGLE}/gcp-public-data-arco-era5/ar/full_37-1h-0p25deg-chunk-1.zarr-v3"
    # The first of each list must keep the whole record. The others help out where it fails.
    gefs_urls: Mirrors = (
        "https://noaa-gefs-pds.s3.amazonaws.com",
        f"{GOOGLE}/gfs-ensemble-forecast-system",
        "https://noaagefs.blob.core.windows.net/gefs",
    )
    gefs_reforecast_urls: Mirrors = ("https://noaa-gefs-retrospective.s3.amazonaws.com",)
    # NOAA has announced that version 13 will change it.
    gefs_path: str = "gefs.{start:%Y%m%d}/00/atmos/pgrb2ap5/ge{member}.t00z.pgrb2a.0p50.f{hours:03}"
    patterns_url: str = "doi:10.5281/zenodo.18154492/wr_data_package_V1.1.zip"
    patterns_sha256: str = Field(
        "dc942ff2a1b3da6dedd3b0b2fadda017fff9e8fc10228ace31c2209a9be7dc62",
        pattern=r"^[0-9a-f]{64}$",
    )

    first_year: int = Field(1979, ge=1940, le=2100)
    reforecast_years: int = Field(20, ge=1, le=20)
    # Every sixth set still leaves three in the bias window.
    reforecast_stride: int = Field(1, ge=1, le=6)
    # A reply with fewer members is refused.
    forecast_members: int = Field(101, ge=2, le=255)
    reforecast_members: int = Field(11, ge=2, le=255)

    gefs_members: int = Field(31, ge=2, le=31)
    gefs_reforecast_members: int = Field(5, ge=2, le=11)
    # Every second Wednesday still leaves four a year in the bias window.
    gefs_reforecast_stride: int = Field(2, ge=1, le=2)
    # The model's own vortex wind doubles the download.
    gefs_wind: bool = False

    connections: int = Field(48, ge=1, le=128)
    jobs: int = Field(4, ge=1, le=4)
    wait_minutes: float = Field(60, gt=0, le=1440)
    outage_minutes: float = Field(30, ge=0, le=1440)
    job_hours: float = Field(48, gt=0, le=480)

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
