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
