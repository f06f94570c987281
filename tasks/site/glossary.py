"""What the site says about each word, regime, method and driver.

The manual's glossary is written from this too.
"""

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
TERMS = {
    "Active": (
        "A regime is active while its index is above 1, on about one day in six. Several can be "
        "active at once, or none."
    ),
    "Analysis": (
        "The best estimate of the weather on a past day, such as ERA5's. It is preliminary while "
        "it may still be revised."
    ),
    "Blend": (
        "The weighted mix of all the methods. It is the headline forecast, and the one to act on."
    ),
    "Climatology": "What usually happens at this time of year, in today's climate.",
    "Cut-off": "The last day that a release learned from.",
    "Degraded": "Made without an input that was missing or stale.",
    "Driver": (
        "A slow index that can shift the odds weeks ahead, such as the polar vortex or the "
        "tropical Madden-Julian Oscillation (MJO)."
    ),
    "Ensemble": "A run of a weather model with many slightly different members.",
    "Event": "A condition on series and regimes that holds for some days running.",
    "Impact series": "A daily series on the ground, such as temperature, wind or demand.",
    "Index": "How closely a day's flow matches a regime, in standard deviations.",
    "Issue time": (
        "When a start's inputs are due and its bulletin goes out, a day or two after the start."
    ),
    "Lead": "The number of days after the start.",
    "Lean": "A headline that expects a regime on clearly more days than usual, or on fewer.",
    "Reforecast": "A model's run for a past date, which shows its bias and its skill.",
    "Regime": (
        "One of seven patterns to which the flow over the North Atlantic and Europe keeps "
        "returning."
    ),
    "Release": "The methods and weights that one training has fitted.",
    "Replay": "A bulletin that was issued late, from only the data of its own time.",
    "Skill": (
        "How much smaller a forecast's error is than climatology's, in per cent. It is proven if "
        "its 90% interval lies above zero."
    ),
    "Start": "The day that a forecast begins from, at 00 UTC.",
    "Tercile": "The lowest, middle or highest third of what is normal.",
    "Trajectory": "One of a bulletin's 1,000 equally likely daily paths of the weather.",
    "Week 3": "Leads 15 to 21. Week 1 is leads 1 to 7, and so on, whatever the weekday.",
    "Window of opportunity": (
        "A state of a driver after which a regime has been unusually likely, or better forecast."
    ),
    "Winter": "November to March. The other months count as summer.",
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
