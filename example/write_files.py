"""Write simulated files that stand in for a user's own: two daily series and a model's runs."""

import pandas as pd
import xarray as xr

from tasks.base.settings.loading import load_settings
from tasks.bulletin.impacts.simulated import simulated_runs, simulated_series

settings = load_settings("regimecast.toml")
for impact in settings.impacts:
    values = simulated_series(settings.simulation, impact)
    values.rename_axis("date").rename("value").to_csv(impact.file)

starts, members = simulated_runs(settings.simulation)
runs = xr.DataArray(members, {"start": starts}, ("start", "member", "lead"), name="value")
table = runs.to_dataframe().reset_index()
table["valid"] = table["start"] + pd.to_timedelta(table["lead"], unit="D")
table[["start", "valid", "member", "value"]].to_csv(
    "ensemble.csv", index=False, float_format="%.2f"
)
print("Wrote temperature.csv, wind.csv and ensemble.csv. All three are simulated.")
