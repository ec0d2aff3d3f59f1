"""The corner cases in tests/etm, through auxtrace and OpenCSD."""

import functools
from pathlib import Path

import pytest

from support.etm_cases import Code, read_cases
from support.etm_packets import ATOMS
from support.flow import assert_script, assert_stats
from support.lister import elements, read_range, run_lister

CASES = {case.name: case
         for path in sorted(Path(__file__).with_name("etm").glob("*.txt"))
         for case in read_cases(path)}
LOOP = (("a64", 0x401000, "a: cbz x0, a\nb: cbz x0, a\n" + "cbz x0, a\n" * 8),)


@pytest.fixture(scope="module")
def assembled(tmp_path_factory):
    return functools.cache(lambda pieces: Code(tmp_path_factory.mktemp("code"), pieces))


def build_case(assembled, name, suffix=""):
    case = CASES[name]
    code = assembled(tuple(case.code))
    return code.snapshot(case.unit, case.packets + suffix), code.flow(case.flow)


def is_what_opencsd_finds(snapshot, flow):
    ran = [event for event in flow.events if isinstance(event, int)]
    ranges = [read_range(text) for found in elements(run_lister(snapshot, "-decode_only")).values()
              for kind, text in found if kind == "INSTR_RANGE"]
    for found in ranges:
        ours, ran = ran[:found.instructions], ran[found.instructions:]
        if len(ours) < found.instructions or (ours[0], ours[-1]) != (found.start, found.last):
            return False
    return not ran


# The fast paths keep clear of a buffer's last bytes, and most cases are no longer than that.
@pytest.mark.parametrize("suffix", ["", "\nignore 100"], ids=["plain", "fast"])
@pytest.mark.parametrize("name", CASES)
def test_flow(auxtrace, assembled, name, suffix):
    snapshot, flow = build_case(assembled, name, suffix)
    assert_script(auxtrace, ["-i", snapshot], flow)
    assert_stats(auxtrace, ["-i", snapshot], flow)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_opencsd_agrees_unless_the_case_says_why_not(assembled, name):
    assert is_what_opencsd_finds(*build_case(assembled, name)) != CASES[name].opencsd_differs


def test_every_atom_packet(auxtrace, assembled):
    assert sorted(ATOMS.values()) == list(range(0xc0, 0x100))
    code = assembled(LOOP)
    snapshot = code.snapshot("", "start a\n" + "".join(f"atoms {atoms}; atoms E\n"
                                                                for atoms in ATOMS))
    steps, at = ["tr strt -> a"], 0
    for atom in "E".join(ATOMS) + "E":
        steps.append(f"a+{at}: jcc -> a" if atom == "E" else f"a+{at}")
        at = 0 if atom == "E" else at + 4
    flow = code.flow("\n".join([*steps, "before a: tr end -> 0"]))
    assert_script(auxtrace, ["-i", snapshot], flow)
    assert_stats(auxtrace, ["-i", snapshot], flow)
    assert is_what_opencsd_finds(snapshot, flow)
