"""The operator's daily series: learning them, forecasting them and recording what happened."""
