"""Each kind of buffer, in a vmcore that holds no more of its tables than their entries."""

import struct
from collections.abc import Iterator
from pathlib import Path

from support.fuzz import fields
from support.vmcore import vmcore_headers

ETR, FLAT_IMAGE, SINGLE_RANGE, HAS_START, SCATTERED = 1, 2, 4, 8, 16
FULL, CATU = SINGLE_RANGE, HAS_START
END, INT, STOP = 1, 4, 16
PAGE, DATA, FIRST, SECOND = 0x1000, 0x10000, 0x1000, 0x2000


def dump(tables: dict[int, bytes]) -> bytes:
    """Eight pages of the target's filler lie at DATA, in two segments."""
    segments, contents = [], b""
    for address, entries in tables.items():
        segments.append((address, len(contents), len(entries)))
        contents += entries
    segments += [(DATA, len(contents), 0x2800), (DATA + 0x2800, len(contents) + 0x3000, 0x5800)]
    return vmcore_headers(segments) + contents


def seed(flags: int, image: bytes, base: int, pointer: int, table: int = 0, size: int = 0) -> bytes:
    return fields(struct.pack("<B5Q", flags, 0, base, pointer, table, size), image)


def words(*entries: int) -> bytes:
    return struct.pack(f"<{len(entries)}Q", *entries)


def scatter_gather(*entries: tuple[int, int]) -> bytes:
    return b"".join(struct.pack("<I", address >> 8 | kind) for address, kind in entries)


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    first = words(DATA | 1 << 6, DATA + 3 * PAGE | INT, SECOND | END)
    for last in words(DATA + 2 * PAGE, FIRST | END), words(DATA + 2 * PAGE | STOP, 0):
        for flags in 0, HAS_START:
            yield seed(flags, dump({FIRST: first, SECOND: last}), SECOND, 100 << 32 | 0x7F, FIRST)
    yield seed(SINGLE_RANGE, dump({}), DATA, 100 << 32 | 0x3FFF)
    yield seed(FLAT_IMAGE, words(PAGE, 2 * PAGE | 1 << 6, END), 0, 7 << 32 | 1 << 7 | 0x7F)

    scattered = dump({FIRST: scatter_gather((DATA, 2), (DATA + 5 * PAGE, 2), (SECOND, 3)),
                      SECOND: scatter_gather((DATA + 2 * PAGE, 1))})
    translated = dump({FIRST + 254 * 8: words(DATA | 1, DATA + 4 * PAGE | 1),
                       FIRST + 511 * 8: words(SECOND | 1), SECOND: words(DATA + PAGE | 1)})
    for flags in ETR, ETR | FULL:
        yield seed(flags, dump({}), DATA, DATA + 160, size=4 * PAGE)
        yield seed(flags | SCATTERED, scattered, FIRST, DATA + 5 * PAGE + 160)
        yield seed(flags | CATU, translated, 254 * PAGE, 255 * PAGE + 160, FIRST, 3 * PAGE)
