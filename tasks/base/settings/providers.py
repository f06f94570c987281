"""Settings for the live providers."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from tasks.base.settings.section import Section


def web_address(address: str) -> str:
    parts = urlsplit(address.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("an address must begin with https:// or http:// and name a host")
    return address.strip()


Root = Annotated[str, AfterValidator(web_address), AfterValidator(lambda url: url.rstrip("/"))]


class ProviderSettings(Section):
    cds_url: Root = "https://cds.climate.copernicus.eu/api"
    ecds_url: Root = "https://ecds.ecmwf.int/api"
    psl_url: Root = "https://psl.noaa.gov"
    cpc_url: Root = "https://www.cpc.ncep.noaa.gov"
    cpc_daily_url: Root = "https://ftp.cpc.ncep.noaa.gov"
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

    jobs: int = Field(4, ge=1, le=4)
    wait_minutes: float = Field(60, gt=0, le=1440)
    outage_minutes: float = Field(30, ge=0, le=1440)
    job_hours: float = Field(48, gt=0, le=480)
