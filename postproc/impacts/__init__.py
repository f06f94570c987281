"""What the regimes mean for a daily series on the ground, such as temperature or wind power."""
