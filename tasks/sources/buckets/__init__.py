"""What the sources that read public buckets share: byte ranges, progress and known gaps.

What each fault of GEFS or of ERA5's copies leads to:

- `503 SlowDown`, another 5xx, 429, or a cut connection: Eight tries in about a minute, or three if
  the host has never answered. The host is then left for five minutes, and its mirrors serve.
- A file that is missing or empty, or that lacks the field: The mirrors are asked. Only the first
  address can settle that a field is missing.
- An index that is stale or missing: The mirrors are asked, and then the file is walked message by
  message.
- A file that holds another date: Its fields count as missing.
- A member that lacks more than three days up to day 31: It is left out, and the run has fewer
  members.
- A run with four or more members short of day 35: It is waited for until the deadline, and then
  used with the members that it has.
- Reforecast members that NOAA lacks: They do not hold up training, and are tried again after a
  week. Eight empty runs in a row stop the fetch.
- A day missing inside ERA5's stated span: ARCO stands in for WeatherBench 2. Otherwise it is tried
  again, and three in a row are reported. Ten in a row stop the fetch.
- Zarr metadata, axes or units that are not as expected: The copy is refused.
- Whole chunks have cost twice the plan, and 2 GB more: The fetch stops.
- ARCO ends more than 14 days ago: It is reported. Step 0 fills up to 60 days, and verification
  waits.
- Step 0 shares under 10 days with ERA5, or differs by over 25 m or 8 m/s: It is not used.
- Another generating process than 107: The run is of a new model cycle. Its bias comes from version
  12, and the bulletin is degraded.
"""
