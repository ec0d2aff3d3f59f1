"""Stands in for a board: makes the memory of an ETR from a CoreSight recording.

Usage: etr_dump.py PERF_DATA BUFFER
Writes the trace round and round a ring, saves that as BUFFER, and prints the write pointer.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

RING_SIZE = 4096
DATA_SECTION = 40  # Where the file's header has the offset and the size of its records.
PERF_RECORD_AUXTRACE = 71


def pieces_of_trace(recording: bytes) -> Iterator[bytes]:
    at, size = struct.unpack_from("<QQ", recording, DATA_SECTION)
    end = at + size
    while at < end:
        kind, _, record_size = struct.unpack_from("<IHH", recording, at)
        following = 0
        if kind == PERF_RECORD_AUXTRACE:
            following, = struct.unpack_from("<Q", recording, at + 8)
            yield recording[at + record_size:at + record_size + following]
        at += record_size + following


def main(source: str, target: str) -> None:
    trace = b"".join(pieces_of_trace(Path(source).read_bytes()))
    if len(trace) < RING_SIZE:
        sys.exit(f"{source} has too little trace to fill a ring of {RING_SIZE} bytes")
    pointer = len(trace) % RING_SIZE
    latest = trace[-RING_SIZE:]
    Path(target).write_bytes(latest[RING_SIZE - pointer:] + latest[:RING_SIZE - pointer])
    print(hex(pointer))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
