"""Where each field lies in one of NOAA's GRIB files: from its index, or from the file itself."""

import re
import struct
from typing import NamedTuple

from tasks.sources.buckets.client import Client, WrongReply

# number:offset:d=start:name:level:step:member. Fields that share a message are numbered 4.1, 4.2.
LINE = re.compile(r"[\d.]+:(\d{1,15}):d=(\d{10}):[^:]*:[^:]*:([^:]*):")
# GRIB2's discipline, category and number of the fields that a walk has to recognise.
NAMES = {(0, 3, 5): "HGT", (0, 2, 2): "UGRD", (0, 0, 0): "TMP"}
# By GRIB2's type of surface: an index's unit, and how many of GRIB2's make one.
SURFACES = {100: ("mb", 100), 103: ("m above ground", 1)}
HOURS = 1
# Sections 0 to 4 of a GEFS message take 146 bytes.
HEAD_BYTES = 512
# The largest reforecast files have about 2,500 messages.
MAX_MESSAGES = 10_000


class InventoryEntry(NamedTuple):
    first: int
    stop: int | None  # None is the end of the file
    start: str  # YYYYMMDDHH


# By step, in the words of an index.
Inventory = dict[str, InventoryEntry]


def step_words(hours: int) -> str:
    return f"{hours} hour fcst" if hours else "anl"


def parse_index(content: bytes, name: str, level: str) -> Inventory:
    """The steps of one quantity in an `.idx` file. Each ends where the next offset begins."""
    lines = content.decode("ascii", "replace").strip().splitlines() or [""]
    _columns(lines[0])
    inventory = {}
    quantity = f":{name}:{level}:"
    for number in (number for number, line in enumerate(lines) if quantity in line):
        first, start, step = _columns(lines[number])
        later = (_columns(lines[after])[0] for after in range(number + 1, len(lines)))
        stop = next((offset for offset in later if offset > first), None)
        inventory[step] = InventoryEntry(first, stop, start)
    return inventory


def _columns(line: str) -> tuple[int, str, str]:
    if not (match := LINE.match(line)):
        raise WrongReply("its index is empty, cut short or not an index")
    return int(match[1]), match[2], match[3]


def walk_messages(client: Client, url: str, name: str, level: str) -> Inventory:
    """The steps of one quantity in a file whose index is wrong, found by the messages' lengths."""
    inventory: Inventory = {}
    first = 0
    for _ in range(MAX_MESSAGES):
        part = client.get_range(url, first, first + HEAD_BYTES)
        length = int.from_bytes(part.content[8:16])
        if not part.content.startswith(b"GRIB") or length < 16:
            raise WrongReply(f"no GRIB message begins at byte {first}")
        try:
            if (found := _identify(part.content)) and found[:2] == (name, level):
                inventory[found[2]] = InventoryEntry(first, first + length, found[3])
        except (KeyError, IndexError, struct.error):
            raise WrongReply(f"the GRIB message at byte {first} is damaged") from None
        if (first := first + length) >= part.object_size:
            return inventory
    raise WrongReply(f"it is past the limit of {MAX_MESSAGES:,} messages")


def _identify(head: bytes) -> tuple[str, str, str, str] | None:
    """A message's name, level, step and start, as an index gives them. ecCodes needs it whole."""
    sections, at = {}, 16
    for _ in range(4):
        length, number = struct.unpack_from(">IB", head, at)
        sections[number], at = head[at : at + length], at + length
        if number == 4:
            break
    product = sections[4]
    unit, hours, surface, scale, level = struct.unpack_from(">BIBBI", product, 17)
    name = NAMES.get((head[6], product[9], product[10]))
    if name is None or unit != HOURS or surface not in SURFACES:
        return None
    start = "{:04}{:02}{:02}{:02}".format(*struct.unpack_from(">HBBB", sections[1], 12))
    words, size = SURFACES[surface]
    return name, f"{level / 10**scale / size:g} {words}", step_words(hours), start
