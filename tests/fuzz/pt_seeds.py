"""The written cases of tests/pt, with padding so that the fast paths take them too."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from support.cases import DEFAULT_ADDRESS, BuiltCase, read_cases
from support.fuzz import fields

LETTERS = ["be", "i1ig4l4", "crxwpoIe", "", "i10nsy", "qi", "i7te"]


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    cases = (case for path in sorted(Path(__file__).parent.parent.glob("pt/*.txt"))
             for case in read_cases(path) if list(case.code) == [DEFAULT_ADDRESS])
    for case, letters in zip(cases, cycle(LETTERS)):
        built = BuiltCase(case, folder)
        ranges = ",".join(f"{action} {start:#x}/{end - start:#x}"
                          for action, start, end in built.ranges)
        yield fields(letters, case.cpu and f"GenuineIntel,{case.cpu}", ranges,
                     built.binary.segments()[0].code, built.stream + bytes(128))
