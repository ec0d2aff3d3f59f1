"""Usage: check_layers.py SRC. Checks that each folder includes only from the rows above it."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROWS = [
    ["base"],
    ["data", "sink"],
    ["machine"],
    ["flow"],
    ["queue"],
    ["decode/*", "encode"],
    ["emulator", "session"],
    ["synth", "record", "plugin"],
    ["analyse"],
    ["export", "shard"],
    ["api", "cli"],
]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer_of(file: Path) -> tuple[int, Path] | None:
    """The row and the folder that hold a file, whose path is relative to the top of the sources."""
    for row, patterns in enumerate(ROWS):
        for pattern in patterns:
            folder = Path(*file.parent.parts[:len(Path(pattern).parts)])
            if folder.match(pattern):
                return row, folder
    return None


def includes(top: Path, file: Path) -> Iterator[tuple[int, Path]]:
    """The line and the path of each include that names one of our own files."""
    for number, line in enumerate((top / file).read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            for folder in (top / file.parent, top):
                if (folder / match[1]).is_file():
                    yield number, Path(os.path.relpath(folder / match[1], top))
                    break


def problems(top: Path) -> Iterator[str]:
    for path in sorted(top.rglob("*.[ch]")):
        file = path.relative_to(top)
        own = layer_of(file)
        if not own:
            yield f"{path}: its folder is in no row of {Path(__file__).name}"
            continue
        for number, header in includes(top, file):
            other = layer_of(header)
            if other != own and (not other or other[0] >= own[0]):
                yield f"{path}:{number}: {header} is not in a row above {own[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]))) or 0)
