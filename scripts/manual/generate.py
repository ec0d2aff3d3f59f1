"""Usage: generate.py FOLDER PROGRAM...

Writes the man pages and the completions into FOLDER, from what the command PROGRAM... says of
itself. In a cross build, that command starts with an emulator.
"""

import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from bash import bash_completion
from helptext import read_manual
from roff import man_page, title_of
from zsh import zsh_completion


def write(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def main(folder: Path, program: list[str]) -> None:
    manual = read_manual(program)
    pages = folder / "man1"
    shutil.rmtree(pages, ignore_errors=True)
    pages.mkdir()
    for page in (manual.overview, *manual.commands):
        write(pages / f"{title_of(page)}.1", man_page(manual, page))
    write(folder / "auxtrace", bash_completion(manual))
    write(folder / "_auxtrace", zsh_completion(manual))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
