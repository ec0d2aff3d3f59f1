"""Writes a jit-PID.dump, as perf's Documentation/jitdump-specification.txt lays it out."""

import struct
from pathlib import Path

MAGIC, EM_X86_64, ARCH_TIMESTAMP = 0x4A695444, 62, 1
CODE_LOAD, CODE_MOVE = 0, 1


class JitDump:
    def __init__(self, pid: int, *, tsc: bool = False, order: str = "<") -> None:
        self.pid, self._order = pid, order
        self._sizes: list[int] = []
        self.data = struct.pack(order + "6I2Q", MAGIC, 1, 40, EM_X86_64, 0, pid, 0,
                                tsc * ARCH_TIMESTAMP)

    def record(self, kind: int, time: int, body: bytes) -> None:
        self.data += struct.pack(self._order + "IIQ", kind, 16 + len(body), time) + body

    def load(self, time: int, address: int, name: str, code: bytes, pid: int | None = None) -> int:
        """Gives the function's index."""
        pid, index = pid or self.pid, len(self._sizes)
        self._sizes.append(len(code))
        fields = struct.pack(self._order + "II4Q", pid, pid, address, address, len(code), index)
        self.record(CODE_LOAD, time, fields + name.encode() + b"\0" + code)
        return index

    def move(self, time: int, index: int, old: int, new: int) -> None:
        self.record(CODE_MOVE, time, struct.pack(self._order + "II5Q", self.pid, self.pid, new, old,
                                                 new, self._sizes[index], index))

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"jit-{self.pid}.dump"
        path.write_bytes(self.data)
        return path
