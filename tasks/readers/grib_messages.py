"""Split a GRIB stream into fields, and read the few things that differ from one to the next.

Creating an eccodes handle costs far more than unpacking a small field. So a field's date, step and
member are read here, and all its other header bytes form a key: eccodes is asked once for each key.
Octet numbers in the WMO manual are these offsets plus one.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from postproc.errors import InputError
from tasks.readers.grib_packing import Packing, damaged, edition_2_packing, signed
from tasks.readers.slabs import check_size

MAX_MESSAGE_BYTES = 250 * 10**6
MAX_PADDING_BYTES = 65_536
END = b"7777"
HOURS_BY_UNIT = {1: 1, 2: 24, 10: 3, 11: 6, 12: 12}
ECMWF = 98
LOCAL_DEFINITIONS_WITH_MEMBER = (1, 30, 36)


@dataclass(slots=True)
class Message:
    """One field. What is None has to come from eccodes."""

    content: bytes
    key: bytes
    grid: bytes
    start: tuple[int, ...]  # year, month, day, hour, minute
    lead_hours: int | None
    member: int | None
    packing: Packing | None


def messages(stream: IO[bytes]) -> Iterator[Message]:
    while head := _next_head(stream):
        try:
            if head[7] == 1:
                yield _edition_1(_edition_1_content(stream, head))
            elif head[7] == 2:
                yield from _edition_2(_complete(stream, head, int.from_bytes(head[8:16])))
            else:
                raise damaged(f"edition {head[7]}")
        except (IndexError, KeyError, struct.error):
            raise damaged("a section is missing or too short") from None


def _cut_short() -> InputError:
    return InputError("the GRIB is cut short inside a message", "Fetch the file again.")


def _next_head(stream: IO[bytes]) -> bytes:
    """The next message's first 16 bytes. ECMWF pads messages with zeros."""
    head = b""
    for _ in range(MAX_PADDING_BYTES // 16):
        more = stream.read(16 - len(head))
        head = (head + more).lstrip(b"\0\r\n ")
        if len(head) == 16 or not more:
            break
    else:
        raise damaged("a long run of zeros stands where a message should")
    if not b"GRIB".startswith(head[:4]):
        raise damaged(f"{head!r} stands where a message should")
    if 0 < len(head) < 16:
        raise _cut_short()
    return head


def _complete(stream: IO[bytes], head: bytes, length: int) -> bytes:
    check_size(length, MAX_MESSAGE_BYTES, "bytes in a GRIB message")
    content = head + stream.read(max(length - len(head), 0))
    if len(content) < length:
        raise _cut_short()
    if not content.endswith(END):
        raise damaged("a message lacks its end mark")
    return content


def _edition_1_content(stream: IO[bytes], head: bytes) -> bytes:
    length = int.from_bytes(head[4:7])
    if length & 0x800000:
        # Past 8 MB, ECMWF counts in blocks of 120 bytes, less what the data section gives as size.
        head += stream.read(0x7FFF00)
        excess = int.from_bytes(head[(at := _edition_1_offsets(head)[-1]) : at + 3])
        if excess < 120:
            length = (length & 0x7FFFFF) * 120 - excess + 4
    return _complete(stream, head, length)


def _edition_1_offsets(content: bytes) -> tuple[int, int, int]:
    """Where the grid, bitmap and data sections begin; the first two may be empty."""
    grid = 8 + int.from_bytes(content[8:11])
    bitmap = grid + (int.from_bytes(content[grid : grid + 3]) if content[15] & 128 else 0)
    data = bitmap + (int.from_bytes(content[bitmap : bitmap + 3]) if content[15] & 64 else 0)
    return grid, bitmap, data


def _edition_1(content: bytes) -> Message:
    grid, bitmap, data = _edition_1_offsets(content)
    product = bytearray(content[8:grid])
    start = ((product[24] - 1) * 100 + product[12], *product[13:17])
    product[12:17], product[24] = bytes(5), 0
    member = None
    if product[4] == ECMWF and len(product) > 50 and product[40] in LOCAL_DEFINITIONS_WITH_MEMBER:
        member, product[49] = product[49], 0
    packing = None
    if bitmap == data and not content[data + 3] & 0xF0:
        exponent, fraction = content[data + 6], int.from_bytes(content[data + 7 : data + 10])
        ibm_float = (-1) ** (exponent >> 7) * fraction * 16.0 ** ((exponent & 127) - 70)
        packing = Packing(
            ibm_float,
            signed(content[data + 4 : data + 6]),
            signed(bytes(product[26:28])),
            content[data + 10],
            data + 11,
            len(content) - len(END) - data - 11,
        )
    # Without a grid section, the product section names a catalogued grid.
    geometry = content[grid:bitmap] or bytes(product[4:7])
    return Message(content, bytes(product), geometry, start, None, member, packing)


def _edition_2(content: bytes) -> Iterator[Message]:
    sections: dict[int, bytes] = {}
    at, end = 16, len(content) - len(END)
    while at < end:
        length, number = struct.unpack_from(">IB", content, at)
        if length < 5 or at + length > end:
            raise damaged("a section has an impossible length")
        if not (number == 6 and content[at + 5] == 254):  # 254: the previous bitmap still holds
            sections[number] = content[at : at + length]
        at += length
        if number == 7:
            # NCEP puts several fields in one message; each becomes a message of its own.
            body = b"".join(sections[each] for each in sorted(sections))
            alone = content[:8] + (len(body) + 20).to_bytes(8) + body + END
            yield _edition_2_field(alone, sections)


def _edition_2_field(content: bytes, sections: dict[int, bytes]) -> Message:
    identity, product = sections[1], bytearray(sections[4])
    template = int.from_bytes(product[7:9])
    lead_hours = member = packing = None
    if template in (0, 1, 60) and product[17] in HOURS_BY_UNIT and product[18] < 128:
        lead_hours = int.from_bytes(product[18:22]) * HOURS_BY_UNIT[product[17]]
        product[18:22] = bytes(4)
    if template in (1, 60):
        member, product[35] = product[35], 0
    if sections[6][5] == 255:  # no bitmap
        length = len(sections[7]) - 5
        packing = edition_2_packing(sections[5], len(content) - len(END) - length, length)
    key = b"".join((content[6:8], identity[:12], identity[19:], sections.get(2, b""), product))
    start = struct.unpack_from(">HBBBB", identity, 12)
    return Message(content, key, sections[3], start, lead_hours, member, packing)
