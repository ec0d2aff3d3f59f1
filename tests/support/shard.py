"""Writes partial results, as docs/clusters.md describes them."""

import struct
import zlib
from collections.abc import Sequence

COVER = struct.Struct("<8sIIQ")
COUNTS, EDGES, STACKS = 0, 1, 3


def covered(body: bytes, version: int = 1) -> bytes:
    return COVER.pack(b"AUXSHARD", version, zlib.crc32(body), len(body)) + body


def string(text: str) -> bytes:
    return text.encode() + b"\0"


def listed(items: Sequence[bytes]) -> bytes:
    return struct.pack("<I", len(items)) + b"".join(items)


def binary(path: str, build_id: bytes = b"") -> bytes:
    return (string(path) + string("") + bytes([len(build_id)]) + build_id
            + struct.pack("<BiQQ", 0, -1, 0, 0))


def gap() -> bytes:
    return struct.pack("<QI3Qi", 1, 0, 0, 0, 0, 0) + string("overflow") + bytes(4)


def shard(command: str, content: int, result: bytes, *, fingerprint: int = 0,
          notes: Sequence[bytes] = (), warnings: Sequence[bytes] = (),
          functions: Sequence[bytes] = (), gaps: Sequence[bytes] = (),
          kinds: Sequence[bytes] = ()) -> bytes:
    """Shard 1/1 of a trace."""
    head = (string("0") + struct.pack("<IIQ", 1, 1, fingerprint) + string("trace")
            + bytes([content, 0]) + listed([*map(string, command.split())]) + bytes(4))
    remarks = bytes(16) + listed(notes) + listed(warnings) + bytes(2)
    return covered(head + remarks + listed(functions) + listed(gaps) + listed(kinds) + result)
