"""Runs OpenCSD's trc_pkt_lister on a snapshot folder, as an oracle."""

import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from .oracles import TIMEOUT_SECONDS

ELEMENT = re.compile(r"ID:(\w+); OCSD_GEN_TRC_ELEM_(\w+)\((.*)")
RANGE = re.compile(r"range=(\w+):\[(\w+)\] num_i\((\d+)\) last_sz\((\d)\) "
                   r"\(ISA=(\w+)\) ([EN]) (.*)")


class Range(NamedTuple):
    start: int
    end: int
    instructions: int
    last: int
    isa: str
    taken: bool
    kind: str


def run_lister(snapshot: Path, *options: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["trc_pkt_lister", "-ss_dir", snapshot, "-logfilename", "log", *options],
                       stdout=subprocess.DEVNULL, cwd=scratch, timeout=TIMEOUT_SECONDS)
        return Path(scratch, "log").read_text(errors="replace")


def elements(listing: str) -> dict[int, list[tuple[str, str]]]:
    """The kind and the text of each, by trace id."""
    found = defaultdict(list)
    for source, kind, text in ELEMENT.findall(listing):
        found[int(source, 16)].append((kind, text))
    return found


def read_range(text: str) -> Range:
    fields = RANGE.search(text)
    assert fields, text
    start, end, count, last_size, isa, atom, kind = fields.groups()
    return Range(int(start, 16), int(end, 16), int(count), int(end, 16) - int(last_size), isa,
                 atom == "E" and "BR" in kind, kind)
