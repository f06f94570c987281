"""Loopback stand-ins for every provider. They speak the real protocols and serve a simulated world.

    with stand_ins() as live:
        os.environ.update(live.environment)   # addresses, tokens and ensemble sizes
        live.ecds.fail("poll", 429, times=2)

They follow `tasks.base.clock`, so a test that moves the clock sees new data appear.
"""

import json
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tests.standins.datastore import TOKEN, Cds, Ecds
from tests.standins.era5_copies import Arco, WeatherBench
from tests.standins.gefs import GefsForecasts, GefsReforecasts
from tests.standins.globe import GlobalWeather
from tests.standins.mars import EMAIL, KEY, Mars
from tests.standins.sites import Sites
from tests.standins.weather import Weather


@dataclass
class StandIns:
    weather: Weather
    cds: Cds
    ecds: Ecds
    mars: Mars
    sites: Sites
    weatherbench: WeatherBench
    arco: Arco
    gefs: GefsForecasts
    gefs_reforecasts: GefsReforecasts

    @property
    def environment(self):
        providers = {
            "cds_url": f"{self.cds.url}/api",
            "ecds_url": f"{self.ecds.url}/api",
            "psl_url": self.sites.url,
            "cpc_url": self.sites.url,
            "cpc_daily_url": self.sites.url,
            "patterns_url": f"{self.sites.url}/wr_data_package_V1.1.zip",
            "patterns_sha256": self.sites.package_hash,
            "weatherbench_url": self.weatherbench.store_url,
            "arco_url": self.arco.store_url,
            "gefs_urls": json.dumps([self.gefs.url]),
            "gefs_reforecast_urls": json.dumps([self.gefs_reforecasts.url]),
            "gefs_members": self.weather.members,
            "gefs_reforecast_members": self.weather.reforecast_members,
            "first_year": self.weather.first_day.year,
            "forecast_members": self.weather.members,
            "reforecast_members": self.weather.reforecast_members,
        }
        return {f"REGIMECAST_PROVIDERS__{k.upper()}": str(v) for k, v in providers.items()} | {
            "CDSAPI_KEY": TOKEN,
            "ECMWF_API_URL": f"{self.mars.url}/v1",
            "ECMWF_API_KEY": KEY,
            "ECMWF_API_EMAIL": EMAIL,
        }


@contextmanager
def stand_ins(**weather):
    """The arguments are those of `Weather`. Keep `providers.reforecast_years` within its years."""
    world = Weather(**weather)
    with ExitStack() as stack:
        servers = [stack.enter_context(kind(world)) for kind in (Cds, Ecds, Mars, Sites)]
        globe, kinds = GlobalWeather(world), (WeatherBench, Arco, GefsForecasts, GefsReforecasts)
        yield StandIns(world, *servers, *(stack.enter_context(kind(globe)) for kind in kinds))
