"""Unpack the beginning of a GRIB2 field that has complex packing with spatial differencing.

NCEP packs so (template 5.3), from the north. The regime box ends a third of the way in, and
unpacking only that far takes a third of ecCodes's time. Octet numbers in the WMO manual are these
offsets plus one.
"""

import struct
from typing import NamedTuple

import numpy as np

# With a shift of up to 7, the most that one 32-bit word holds.
WIDEST_BITS = 25
_GROUPS = struct.Struct(">IBBIBIBBB")


class Groups(NamedTuple):
    """Section 5 from offset 31. Each group of differences has a reference, a width and a length."""

    number: int
    least_width: int
    width_bits: int
    least_length: int
    length_step: int
    last_length: int
    length_bits: int
    order: int  # of the differencing
    descriptor_bytes: int


def read_groups(section: bytes) -> Groups | None:
    """How section 5 says that the values are grouped, or None if this module cannot follow it."""
    if section[9:11] != b"\0\3" or len(section) < 31 + _GROUPS.size:
        return None
    groups, has_missing_values = Groups(*_GROUPS.unpack_from(section, 31)), section[22]
    is_plain = groups.number and groups.order in (1, 2) and 0 < groups.descriptor_bytes <= 4
    fits = max(groups.width_bits, groups.length_bits) <= WIDEST_BITS
    return groups if is_plain and fits and not has_missing_values else None


def unpack_integers(
    data: bytes, groups: Groups, reference_bits: int, count: int, wanted: int
) -> np.ndarray | None:
    """The first `wanted` of the `count` integers in section 7's data.

    None if the data contradict their description, or hold differences too wide for a word.
    """
    size = groups.descriptor_bytes
    *first_values, least = (
        int.from_bytes(data[n * size : (n + 1) * size]) for n in range(groups.order + 1)
    )
    sign = 1 << 8 * size - 1
    least = -(least ^ sign) if least & sign else least
    table_bits = (reference_bits, groups.width_bits, groups.length_bits)
    # Each table of the groups, and then the differences, begins on a whole byte.
    begins = np.cumsum(
        [(groups.order + 1) * size, *((groups.number * b + 7) // 8 for b in table_bits)]
    )
    if begins[-1] > len(data) or groups.number > count or wanted < groups.order:
        return None
    words, numbers = _words(data[: begins[-1]]), np.arange(groups.number)
    references, widths, lengths = (
        _bit_fields(words, 8 * begin + bits * numbers, bits).astype(np.int64)
        for begin, bits in zip(begins, table_bits, strict=False)
    )
    widths += groups.least_width
    lengths = groups.least_length + groups.length_step * lengths
    lengths[-1] = groups.last_length
    data_bits = 8 * (len(data) - begins[-1])
    if lengths.sum() != count or widths.max() > WIDEST_BITS or lengths @ widths > data_bits:
        return None

    needed = slice(np.searchsorted(lengths.cumsum(), wanted) + 1)
    bits = widths[needed].astype(np.uint32).repeat(lengths[needed])
    positions = bits.cumsum(dtype=np.uint32) - bits
    words = _words(data[begins[-1] : begins[-1] + int(positions[-1]) // 8 + 4])
    integers = (references[needed] + least).repeat(lengths[needed])
    integers += _bit_fields(words, positions, bits)
    integers[0] = first_values[0]
    if groups.order == 2:
        integers[1] = first_values[1] - 2 * first_values[0]
        integers.cumsum(out=integers)
    return integers.cumsum(out=integers)[:wanted]


def _words(data: bytes) -> np.ndarray:
    """The 32-bit word that begins at each byte."""
    return np.ndarray((len(data) + 1,), ">u4", data + bytes(4), strides=(1,)).astype(np.uint32)


def _bit_fields(words: np.ndarray, positions: np.ndarray, bits: np.ndarray | int) -> np.ndarray:
    fields = words.take(positions >> 3)
    fields <<= (positions & 7).astype(np.uint32, copy=False)
    fields >>= 32 - bits  # NumPy shifts a word by 32 to zero, as a width of 0 needs
    return fields
