"""Read a few values of a large Blosc chunk, by fetching only the blocks that hold them.

A chunk is a 16-byte header, a table of offsets, and blocks that are compressed apart. The blocks
may lie in any order. See README_CHUNK_FORMAT.rst in https://github.com/Blosc/c-blosc.
"""

import struct
import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numcodecs import blosc

from tasks.sources.buckets.client import Client, WrongReply

HEADER = struct.Struct("<BBBBIII")
# Room for the header and 1,020 offsets. ARCO's chunks have 294.
HEAD_BYTES = 4096
FORMAT_VERSION = 2
# Flags: the chunk would not compress and has no table; each block is a single stream.
STORED_PLAIN, UNSPLIT = 0x02, 0x10

# A whole chunk of ARCO takes 240 MB to unpack, so only one is held at a time.
_whole_chunk = threading.Lock()


class BloscHeader(NamedTuple):
    version: int
    codec_version: int
    flags: int
    item_size: int
    unpacked_size: int
    block_size: int
    packed_size: int


def read_values(
    client: Client, url: str, positions: np.ndarray, dtype: np.dtype, count: int
) -> np.ndarray:
    """The values at these flat positions of a chunk of `count` values, in their shape.

    Raises:
        NotInBucket, WrongReply, Unreachable: As the client does.
    """
    try:
        return _from_blocks(client, url, positions, dtype, count)
    except WrongReply:
        with _whole_chunk:
            return np.frombuffer(unpack(client.get(url), count * dtype.itemsize), dtype)[positions]


def unpack(chunk: bytes, size: int) -> bytes:
    """Decompress a chunk that must hold `size` bytes. Blosc itself trusts the header."""
    header = _header(chunk)
    if (header.unpacked_size, header.packed_size) != (size, len(chunk)):
        raise WrongReply("its Blosc header contradicts its size or the store's metadata")
    try:
        return blosc.decompress(chunk)
    except RuntimeError as error:
        raise WrongReply(f"it cannot be decompressed ({error})") from None


def _header(content: bytes) -> BloscHeader:
    if len(content) < HEADER.size:
        raise WrongReply("it is too short for a Blosc chunk")
    return BloscHeader(*HEADER.unpack_from(content))


def _from_blocks(
    client: Client, url: str, positions: np.ndarray, dtype: np.dtype, count: int
) -> np.ndarray:
    head = client.get_range(url, 0, HEAD_BYTES)
    header = _header(head.content)
    if (header.unpacked_size, header.packed_size) != (count * dtype.itemsize, head.object_size):
        raise WrongReply("its Blosc header contradicts its size or the store's metadata")
    begins, ends = _block_spans(head.content, header, dtype.itemsize)
    numbers, within = np.divmod(positions, header.block_size // dtype.itemsize)
    needed = np.flatnonzero(np.bincount(numbers.ravel()))
    values = np.empty(positions.shape, dtype)
    for group in _adjoining(needed, begins, ends):
        first = begins[group[0]]
        part = client.get_range(url, int(first), int(ends[group[-1]]))
        if (part.object_size, part.etag) != (head.object_size, head.etag):
            raise WrongReply("it was replaced while it was read")
        for number in group:
            packed = part.content[begins[number] - first : ends[number] - first]
            block = np.frombuffer(_unpack_block(packed, header, int(number)), dtype)
            inside = numbers == number
            values[inside] = block[within[inside]]
    return values


def _block_spans(head: bytes, header: BloscHeader, item_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each block begins and ends in the chunk. It ends at the next higher offset."""
    if (
        header.version != FORMAT_VERSION
        or header.flags & STORED_PLAIN
        or not header.block_size
        or header.block_size % item_size
    ):
        raise WrongReply("its Blosc header is of an unexpected kind")
    count = -(-header.unpacked_size // header.block_size)
    table_end = HEADER.size + 4 * count
    if table_end > len(head):
        raise WrongReply("its table of blocks is unexpectedly long")
    begins = np.frombuffer(head, "<i4", count, HEADER.size).astype(np.int64)
    edges = np.append(np.sort(begins), header.packed_size)
    if edges[0] != table_end or (np.diff(edges) <= 0).any():
        raise WrongReply("its table of blocks does not fit it")
    return begins, edges[np.searchsorted(edges, begins, side="right")]


def _adjoining(numbers: np.ndarray, begins: np.ndarray, ends: np.ndarray) -> Iterable[np.ndarray]:
    """The blocks in groups that one range covers with nothing to spare."""
    ordered = numbers[np.argsort(begins[numbers])]
    return np.split(ordered, 1 + np.flatnonzero(begins[ordered[1:]] != ends[ordered[:-1]]))


def _unpack_block(packed: bytes, header: BloscHeader, number: int) -> bytes:
    """Wrap one block as a chunk of its own, which the library then decompresses."""
    size = min(header.block_size, header.unpacked_size - number * header.block_size)
    offset = HEADER.size + 4
    # Blosc splits a whole block into one stream for each byte of an item, but not a short last one.
    flags = header.flags if size == header.block_size else header.flags | UNSPLIT
    alone = header._replace(
        flags=flags, unpacked_size=size, block_size=size, packed_size=offset + len(packed)
    )
    return unpack(HEADER.pack(*alone) + offset.to_bytes(4, "little") + packed, size)
