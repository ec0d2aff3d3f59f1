"""What --shard writes of two small traces with gaps: halves of one, and the whole of both."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from support.fuzz import fields
from support.shard import COVER
from support.workload import Library, Workload

# Each command, with the digits of the outputs that its result can give.
COMMANDS = {"stats": "01", "report inner": "01245", "report --annotate inner": "01234"}


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    library = Library(folder)
    for number in 1, 2:
        recording = Workload(library, number, turns=4, steps=40, losses=0.3).record()
        recording.write(folder / f"{number}.data")

    def body(command: str, trace: int, shard: str) -> bytes:
        return subprocess.run(
            [build / "auxtrace", *command.split(), "-i", f"{trace}.data", "--symfs", ".", "-j1",
             "--shard", shard, "-o", "-"],
            cwd=folder, stdout=subprocess.PIPE, check=True).stdout[COVER.size:]

    for command, digits in COMMANDS.items():
        binary = library.binary.path.read_bytes() if "--annotate" in command else b""
        halves = body(command, 1, "1/2"), body(command, 1, "2/2")
        wholes = body(command, 1, "1/1"), body(command, 2, "1/1")
        for digit in digits:
            for bodies in halves, wholes, wholes[:1]:
                yield fields(binary, digit, *bodies)
