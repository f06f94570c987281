"""What the site says about each regime, method and driver."""

from dataclasses import dataclass

from postproc.methods import built_in_methods
from postproc.names import DRIVER_NAMES, HEADLINE
from tasks.base.settings.source_facts import SOURCE_FACTS


@dataclass(frozen=True)
class Story:
    """Tendencies reported for the published regimes, not measured by this service."""

    flow: str
    winter: str
    summer: str


STORIES = {
    "AT": Story(
        "Low pressure west of Ireland steers storms into western Europe.",
        "Mild, with wind and rain from western Iberia to the British Isles.",
        "Slightly cool and unsettled in the west.",
    ),
    "ZO": Story(
        "A deep Icelandic low drives strong westerlies, much like the positive NAO.",
        "Mild and windy round the North Sea; wet in Scotland and Norway, dry in the south.",
        "Slightly warm in central Europe, changeable in the far north-west.",
    ),
    "ScTr": Story(
        "Low pressure over Scandinavia brings a brisk flow from the north-west.",
        "Windy in the north and centre; wet in western Norway, dry in western Iberia.",
        "Cool from northern Spain to Germany.",
    ),
    "AR": Story(
        "High pressure over the mid-Atlantic turns the flow over Europe to the north.",
        "Cold in western Europe, dry over the British Isles and Biscay.",
        "Little signal in the west, often cool further north and east.",
    ),
    "EuBL": Story(
        "High pressure over the North Sea blocks the westerlies.",
        "Calm and dry in the west and centre. Most German lulls in wind and sun come with it.",
        "Warm and dry; heat can build under the high.",
    ),
    "ScBL": Story(
        "High pressure over Scandinavia lets easterlies into central Europe.",
        "Little wind and solar output; dry in Scandinavia, rather cold towards Germany.",
        "Warm from northern France into Germany and the north.",
    ),
    "GL": Story(
        "High pressure over Greenland pushes storms south, much like the negative NAO.",
        "Cold in the north and west, where lulls meet high demand; wet in Iberia.",
        "Little signal in France, often cool and wet in the north-west.",
    ),
}
METHOD_NAMES = {HEADLINE: "Headline blend"} | {n: m.title for n, m in built_in_methods().items()}
INPUT_NAMES = {"analysis": "analysis", "ensemble": "ensemble forecast"} | DRIVER_NAMES
CLASSIC_NAMES = {
    "NAO+": "Positive NAO",
    "AR": "Atlantic ridge",
    "BL": "Blocking",
    "NAO-": "Negative NAO",
}
SOURCE_NAMES = {name: facts.title for name, facts in SOURCE_FACTS.items()}
MJO_REGIONS = {
    **dict.fromkeys((8, 1), "the western hemisphere and Africa"),
    **dict.fromkeys((2, 3), "the Indian Ocean"),
    **dict.fromkeys((4, 5), "the Maritime Continent"),
    **dict.fromkeys((6, 7), "the western Pacific"),
}
