"""The geometry of each chart, as SVG paths. The templates draw them."""
