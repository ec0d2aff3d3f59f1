"""ELF cores, with the virtual addresses of a kernel's."""

import struct
from collections.abc import Sequence
from itertools import accumulate

CORE = 4
DIRECT_MAP = 0xFFFF888000000000


def vmcore_headers(segments: Sequence[tuple[int, int, int]], kind: int = CORE) -> bytes:
    """A segment is its physical address, its offset from the end of the headers, and its size."""
    end = 64 + 56 * len(segments)
    header = struct.pack("<4s3B9xHHI3QI6H", b"\x7fELF", 2, 1, 1, kind, 62, 1, 0, 64, 0, 0, 64, 56,
                         len(segments), 0, 0, 0)
    return header + b"".join(
        struct.pack("<II6Q", 1, 7, end + offset, DIRECT_MAP + address, address, size, size, 0)
        for address, offset, size in segments)


def vmcore(segments: Sequence[tuple[int, bytes]], kind: int = CORE) -> bytes:
    """A segment is its physical address and its bytes."""
    offsets = accumulate((len(data) for _, data in segments), initial=0)
    places = [(address, offset, len(data)) for (address, data), offset in zip(segments, offsets)]
    return vmcore_headers(places, kind) + b"".join(data for _, data in segments)
