"""NOAA's GEFS version 12: the 35-day runs, the reforecasts, and step 0 as a fresh analysis."""
