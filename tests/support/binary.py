"""Turns Intel-syntax assembly into an ELF file, with GNU binutils."""

import struct
import subprocess
from dataclasses import dataclass
from hashlib import sha1
from pathlib import Path

PT_LOAD = 1
PF_X = 1


@dataclass(frozen=True)
class Segment:
    address: int
    offset: int
    code: bytes

    def __contains__(self, address: int) -> bool:
        return 0 <= address - self.address < len(self.code)


@dataclass(frozen=True)
class Binary:
    path: Path

    def labels(self, bias: int = 0) -> dict[str, int]:
        rows = map(str.split, _run("nm", "--defined-only", self.path).splitlines())
        return {name: int(value, 16) + bias for value, _, name in rows}

    def build_id(self) -> bytes:
        notes = _run("readelf", "--notes", self.path).split()
        return bytes.fromhex(notes[notes.index("ID:") + 1])

    def segments(self) -> list[Segment]:
        """The executable ones."""
        elf = self.path.read_bytes()
        table, size, count = struct.unpack_from("<Q14xHH", elf, 32)
        headers = (struct.unpack_from("<IIQQ8xQ", elf, table + i * size) for i in range(count))
        return [Segment(address, offset, elf[offset:offset + length])
                for kind, flags, offset, address, length in headers
                if kind == PT_LOAD and flags & PF_X]

    def flat_images(self) -> list[str]:
        """Write each segment to a file of its own, and name them as FILE@ADDRESS."""
        images = []
        for segment in self.segments():
            path = self.path.with_suffix(f".{segment.address:x}")
            path.write_bytes(segment.code)
            images.append(f"{path}@{segment.address:#x}")
        return images


def assemble(path: Path, sections: dict[int, str]) -> Binary:
    """An executable that has each piece of source at its address, and nothing around it."""
    source = "".join(f'.section .at{address:x}, "ax"\n{text}\n'
                     for address, text in sections.items())
    places = (f"--section-start=.at{address:x}={address:#x}" for address in sections)
    return _link(path, source, "--nmagic", "--entry=0", *places)


def shared_library(path: Path, functions: dict[str, str]) -> Binary:
    """A library with a build id and a sized symbol for each function. Code starts at 0x1000."""
    source = "".join(f".type {name}, @function\n{name}:\n{body}\n.size {name}, . - {name}\n"
                     for name, body in functions.items())
    return _link(path, source, "-shared", f"--build-id=0x{sha1(source.encode()).hexdigest()}")


def _link(path: Path, source: str, *options: str) -> Binary:
    path.parent.mkdir(parents=True, exist_ok=True)
    object_file = path.with_suffix(".o")
    _run("as", "--64", "--fatal-warnings", "-o", object_file,
         stdin=f".intel_syntax noprefix\n{source}")
    _run("ld", "-o", path, *options, object_file)
    object_file.unlink()
    return Binary(path)


def _run(*command: str | Path, stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True,
                          check=True).stdout
