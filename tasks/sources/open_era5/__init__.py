"""ERA5 from its public copies on Google Cloud: WeatherBench 2, then ARCO."""
