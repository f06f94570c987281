"""Models of a series, or of the weather that drives it, calibrated and blended into its paths.

`blend.py` is the way in. docs/impact-ensembles.md describes the method.
"""
