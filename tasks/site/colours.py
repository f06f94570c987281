"""The regimes' customary colours, after Grams. Red meets green, so always label them too."""

REGIME_COLOURS = {
    "AT": "#4B0082",
    "ZO": "#FF0000",
    "ScTr": "#FF8C00",
    "AR": "#FFD700",
    "EuBL": "#9ACD32",
    "ScBL": "#006400",
    "GL": "#0000FF",
}
NO_REGIME_COLOUR = "#808080"
# Each classic regime has the colour of its nearest relative among the seven.
CLASSIC_COLOURS = {"NAO+": "#FF0000", "AR": "#FFD700", "BL": "#2E8B3D", "NAO-": "#0000FF"}
MODEL_COLOURS = ("#0b5cad", "#c2510a", "#1b7f5c", "#8a3fb0")
# From far below usual to far above.
DIVERGING = (
    *("#3a72b0", "#5b93c6", "#86b4d8", "#b1d1e7", "#d9e9f3", "#ffffff"),
    *("#fde4d3", "#f9c3a5", "#f09c7b", "#dd7059", "#c4483f"),
)

# The lines of a series' models, which lie over its blue fan.
MEDIAN_COLOURS = ("#00875a", "#e08a00", "#7b3fb5", "#00a5c4", "#c62828")
