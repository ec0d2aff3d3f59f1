"""Rewrites a perf.data file in the other forms that perf gives the same records."""

import ctypes
import struct
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from .etm_recording import records
from .perfdata import ATTR_SIZE, HEADER_SIZE, Feature, Record

FORMS = ["file", "pipe", "compressed-file", "compressed-pipe"]
FIRST_OF_PERF, HEADER_ATTR, HEADER_FEATURE, COMPRESSED = 64, 64, 80, 81
COMPRESSION_FEATURE, ZSTD = 27, 1
PIECE = 150  # Of a zstd stream, in one record. Perf's pieces do not end with its blocks either.


class Form(NamedTuple):
    data: bytes
    boundaries: list[int]  # Where each record starts, and the last ends.


def _record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def _kind(record: bytes) -> int:
    return int.from_bytes(record[:4], "little")


def _zstd(data: bytes) -> bytes:
    room = ctypes.create_string_buffer(2 * len(data) + 64)
    size = ctypes.CDLL("libzstd.so.1").ZSTD_compress(room, ctypes.c_size_t(len(room)), data,
                                                     ctypes.c_size_t(len(data)), 1)
    return room.raw[:size]


def _compressed(plain: list[bytes]) -> Iterator[bytes]:
    for is_kernels, run in groupby(plain, lambda record: _kind(record) < FIRST_OF_PERF):
        if is_kernels:
            stream = _zstd(b"".join(run))
            yield from (_record(COMPRESSED, stream[at:at + PIECE])
                        for at in range(0, len(stream), PIECE))
        else:
            yield from run


class Forms:
    """`file` is as PerfData writes it."""

    def __init__(self, file: bytes) -> None:
        attrs_at, attrs_size, at, size, bits = struct.unpack_from("<4Q16xQ", file, 24)
        self._start = file[:at]
        self._events = [
            attr + file[ids:ids + length] for attr, ids, length in
            struct.iter_unpack(f"<{ATTR_SIZE}sQQ", file[attrs_at:attrs_at + attrs_size])]
        keys = [key for key in range(64) if bits >> key & 1]
        table = struct.iter_unpack("<QQ", file[at + size:at + size + 16 * len(keys)])
        self._features = {key: file[start:start + length]
                          for key, (start, length) in zip(keys, table) if key != Feature.AUXTRACE}
        ends = list(accumulate((8 + len(body) for _, body in records(file)), initial=at))
        self._records = [file[start:end] for start, end in zip(ends, ends[1:])]

    def __getitem__(self, form: str) -> Form:
        body, features = self._records, dict(self._features)
        if form.startswith("compressed"):
            body = list(_compressed(body))
            features[COMPRESSION_FEATURE] = struct.pack("<5I", 0, ZSTD, 1, 1, 1 << 20)
        return (self._pipe if form.endswith("pipe") else self._file)(body, features)

    def _pipe(self, body: list[bytes], features: dict[int, bytes]) -> Form:
        parts = [b"PERFILE2" + struct.pack("<Q", 16),
                 *(_record(HEADER_ATTR, event) for event in self._events),
                 *(_record(HEADER_FEATURE, struct.pack("<Q", key) + data + bytes(-len(data) % 8))
                   for key, data in features.items()), *body]
        return Form(b"".join(parts), list(accumulate(map(len, parts))))

    def _file(self, body: list[bytes], features: dict[int, bytes]) -> Form:
        ends = list(accumulate(map(len, body), initial=len(self._start)))
        index = [struct.pack("<QQ", at, 48) for at, record in zip(ends, body)
                 if _kind(record) == Record.AUXTRACE]
        features[Feature.AUXTRACE] = struct.pack("<Q", len(index)) + b"".join(index)
        sections = [features[key] for key in sorted(features)]
        places = accumulate(map(len, sections), initial=ends[-1] + 16 * len(sections))
        table = [struct.pack("<QQ", at, len(section)) for at, section in zip(places, sections)]
        header = self._start[:48] + struct.pack("<Q16xQ24x", ends[-1] - ends[0],
                                                sum(1 << key for key in features))
        return Form(b"".join([header, self._start[HEADER_SIZE:], *body, *table, *sections]), ends)
