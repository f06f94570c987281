"""Unpack only some points of a GRIB field, where eccodes would unpack the whole globe.

Octet numbers in the WMO manual are these offsets plus one.
"""

import struct
from typing import NamedTuple

import numpy as np

from postproc.errors import InputError

WIDEST_BITS = 25  # with a shift of up to 7, the most that one 32-bit word holds
LARGEST_SCALE = 100
SIMPLE, COMPLEX_WITH_DIFFERENCING = 0, 3  # GRIB2's templates 5.0 and 5.3


class Groups(NamedTuple):
    """Complex packing holds differences, in groups that each have their own width."""

    number: int
    least_width: int
    width_bits: int
    least_length: int
    length_step: int
    last_length: int
    length_bits: int
    order: int  # how many times the values were differenced
    start_octets: int  # of each value that was too early for that, and of the least difference


class Packing(NamedTuple):
    """value = (reference + integer * 2**binary_scale) / 10**decimal_scale"""

    reference: float
    binary_scale: int
    decimal_scale: int
    bits: int  # of each integer, or of each group's least
    offset: int  # of the data in the message
    length: int  # bytes available from there
    groups: Groups | None = None  # None is simple packing


def damaged(cause: object) -> InputError:
    return InputError(f"the GRIB is damaged ({cause})", "Fetch the file again.")


def signed(octets: bytes) -> int:
    """GRIB stores a sign bit and a magnitude, not a two's complement."""
    sign, magnitude = divmod(int.from_bytes(octets), 2 ** (8 * len(octets) - 1))
    return -magnitude if sign else magnitude


def edition_2_packing(section: bytes, offset: int, length: int) -> Packing | None:
    """What section 5 says, unless it is a packing that is left to eccodes."""
    template, groups = int.from_bytes(section[9:11]), None
    if template == COMPLEX_WITH_DIFFERENCING:
        has_missing_values = section[22]
        groups = Groups(*struct.unpack_from(">IBBIBIBBB", section, 31))
        if has_missing_values or groups.order not in (1, 2):
            return None
    elif template != SIMPLE:
        return None
    (reference,) = struct.unpack_from(">f", section, 11)
    scales = signed(section[15:17]), signed(section[17:19])
    return Packing(reference, *scales, section[19], offset, length, groups)


def unpack(content: bytes, packing: Packing, size: int, points: np.ndarray) -> np.ndarray | None:
    """The values at these of a message's `size` points, or None if that is left to eccodes."""
    largest_scale = max(abs(packing.binary_scale), abs(packing.decimal_scale))
    if not 0 < packing.bits <= WIDEST_BITS or largest_scale > LARGEST_SCALE:
        return None
    if packing.groups is None:
        integers = _simple(content, packing, size, points)
    elif (leading := _complex(content, packing, packing.groups, size, points.max() + 1)) is None:
        return None
    else:
        integers = leading.take(points)
    return (packing.reference + integers * 2.0**packing.binary_scale) * 10.0**-packing.decimal_scale


def _simple(content: bytes, packing: Packing, size: int, points: np.ndarray) -> np.ndarray:
    _require_bits(packing, size * packing.bits)
    if packing.bits == 16:
        return np.frombuffer(content, ">u2", size, packing.offset).take(points)
    return _integers_at(_words(content, packing), points * packing.bits, packing.bits)


def _complex(
    content: bytes, packing: Packing, groups: Groups, size: int, count: int
) -> np.ndarray | None:
    """At least the first `count` integers. Each needs all before it, and the north comes first."""
    octets, table_bits = groups.start_octets, (packing.bits, groups.width_bits, groups.length_bits)
    if not (0 < groups.number <= size and 0 < octets <= 4 and max(table_bits) <= WIDEST_BITS):
        return None
    preamble = range(packing.offset, packing.offset + (groups.order + 1) * octets, octets)
    words, at, tables = _words(content, packing), 8 * octets * len(preamble), []
    for bits in table_bits:
        _require_bits(packing, stop := at + groups.number * bits)
        tables.append(_integers_at(words, at + bits * np.arange(groups.number), bits).astype(int))
        at = stop + -stop % 8  # each table is padded to a whole octet
    leasts, widths = tables[0], groups.least_width + tables[1]
    lengths = groups.least_length + groups.length_step * tables[2]
    lengths[-1] = groups.last_length
    if lengths.sum() != size:
        raise damaged("a message's values do not match its grid")
    _require_bits(packing, at + lengths @ widths)
    *first_values, least_difference = (signed(content[byte : byte + octets]) for byte in preamble)
    # Programs disagree on whether the first values have a sign bit.
    if widths.max() > WIDEST_BITS or min(first_values) <= 0:
        return None

    needed = slice(np.searchsorted(lengths.cumsum(), max(count, groups.order)) + 1)
    leasts, widths, lengths = leasts[needed], widths[needed], lengths[needed]
    # Small integers and contiguous words halve the time.
    point_bits = widths.astype(np.uint8).repeat(lengths)
    first_bits = point_bits.cumsum(dtype=np.uint32) - point_bits + at
    words = words[: first_bits[-1] // 8 + 1].astype(np.uint32)
    integers = (leasts + least_difference).repeat(lengths)
    integers += _integers_at(words, first_bits, point_bits)
    integers[: groups.order] = np.diff([0] * groups.order + first_values, groups.order)
    for _ in range(groups.order):
        integers.cumsum(out=integers)
    return integers


def _words(content: bytes, packing: Packing) -> np.ndarray:
    """The 32-bit word that starts at each byte. The message's end mark pads the last ones."""
    return np.ndarray((packing.length + 1,), ">u4", content, packing.offset, strides=(1,))


def _integers_at(words: np.ndarray, first_bits: np.ndarray, bits: int | np.ndarray) -> np.ndarray:
    return words[first_bits >> 3] << (first_bits & 7).astype(np.uint8) >> (32 - bits)


def _require_bits(packing: Packing, bits: int) -> None:
    if bits > 8 * packing.length:
        raise damaged("a message has fewer values than its grid has points")
