"""Reading a report's page."""

import html
import re
from pathlib import Path


def opening(path):
    """The `Conclusion`, `Data`, `Years` and `Paper`, which must come before all else."""
    top = re.split("<h2>|<figure>|<p class=.text.>", Path(path).read_text())[0]
    conclusion = re.search('id="conclusion".*?>(.*?)</section>', top, re.S)[1]
    found = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", top))
    found["Conclusion"] = " ".join(re.findall("<p>(.*?)</p>", conclusion))
    return {name: html.unescape(text) for name, text in found.items()}


def table_after(path, heading):
    """The rows of the first table under a heading, as lists of texts."""
    table = Path(path).read_text().split(f"<h2>{heading}")[1].split("</table>")[0]
    return [re.findall("<td>(.*?)</td>", row) for row in table.split("<tr>")[2:]]
