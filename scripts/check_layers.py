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
INCLUDE = re.compile(r'\s*#\s*include\s*(["<]?)([^">]+)')


def layer_of(file: Path) -> tuple[int, Path] | None:
    """The row and the folder that hold a file, whose path is relative to the top of the sources."""
    for row, patterns in enumerate(ROWS):
        for pattern in patterns:
            folder = Path(*file.parent.parts[:len(Path(pattern).parts)])
            if folder.match(pattern):
                return row, folder
    return None


def includes(top: Path, file: Path) -> Iterator[tuple[int, Path]]:
    """The line and the path of each include that is not plainly of a system header."""
    for number, line in enumerate((top / file).read_text().splitlines(), 1):
        if not (match := INCLUDE.match(line)):
            continue
        quote, name = match.groups()
        folder = Path(name).parent
        if quote == '"' and (top / file.parent / name).is_file():
            yield number, Path(os.path.normpath(file.parent / name))
        elif folder.name == "auxtrace":
            yield number, "api" / Path(name)
        # The folder tells, since a generated header is not among the sources.
        elif quote != "<" or (folder.parts and (top / folder).is_dir()):
            yield number, Path(os.path.normpath(name))


def problems(top: Path) -> Iterator[str]:
    paths = sorted(top.rglob("*.[ch]"))
    if not paths:
        yield f"{top} has no sources"
    for path in paths:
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
