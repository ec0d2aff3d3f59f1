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
    packets = "".join(f"atoms {atoms}; atoms E\n" for atoms in ATOMS)
    snapshot = code.snapshot("", f"start a\n{packets}")
    steps, at = ["tr strt -> a"], 0
    for atom in "E".join(ATOMS) + "E":
        steps.append(f"a+{at}: jcc -> a" if atom == "E" else f"a+{at}")
        at = 0 if atom == "E" else at + 4
    flow = code.flow("\n".join([*steps, "before a: tr end -> 0"]))
    assert_script(auxtrace, ["-i", snapshot], flow)
    assert_stats(auxtrace, ["-i", snapshot], flow)
    assert is_what_opencsd_finds(snapshot, flow)


def script(auxtrace, assembled, unit, packets, *options):
    code = assembled((("a64", 0x401000, "a: cbz x0, a\nb: br x0\nc: svc #0\nd: nop"),))
    output = auxtrace("script", "-i", code.snapshot(unit, packets), *options).stdout
    return [" ".join(line.split()) for line in output.splitlines()]


@pytest.mark.parametrize("seam", ["on", "sync; on"])
def test_times(auxtrace, assembled, seam):
    """A snapshot's tick passes for a nanosecond."""
    packets = f"""start a; timestamp 100; atoms E; timestamp 200; atoms E
                  atoms NE; timestamp 300; timestamp 310; address c
                  exception call d; timestamp 400; timestamp 5000
                  {seam}; place a; atoms E; timestamp 9000; ignore 100"""
    lines = script(auxtrace, assembled, "TS=1", packets, "--itrace=b", "--ns", "-F", "time,flags")
    assert lines == [
        "0.000000100: tr strt", "0.000000100: jcc", "0.000000200: jcc",
        # The first timestamp after a branch or an exception that awaits its target dates it.
        "0.000000300: jmp", "0.000000400: tr end syscall",
        # After a time with tracing off, the next timestamp is the better guide.
        "0.000009000: tr strt", "0.000009000: jcc", "0.000009000: tr end"]


def test_instrumentation_is_a_ptwrite(auxtrace, assembled):
    packets = "start a; instrumentation 0 0x1122334455667788; atoms E"
    lines = script(auxtrace, assembled, "", packets, "--itrace=w", "-F", "event,synth")
    assert [line.split()[:5] for line in lines] == [
        ["ptwrite:", "IP:", "0", "payload:", "0x1122334455667788"]]


def test_transactions_are_samples(auxtrace, assembled):
    packets = "start a; tstart; atoms E; tcommit; tstart; exception transaction; address b"
    assert script(auxtrace, assembled, "", packets, "--itrace=x", "-F", "event,flags") == [
        "transactions: x", "transactions:", "transactions: x", "transactions: tx abrt"]


def test_quick_mode_samples_each_address(auxtrace, assembled):
    packets = "start a; atoms NE; address c; exception call d; sync; place b; atoms E; address a"
    assert script(auxtrace, assembled, "", packets, "--itrace=qi", "-F", "ip") == [
        "401000", "401008", "40100c", "401004", "401000"]
    assert script(auxtrace, assembled, "", packets, "--itrace=qqi", "-F", "ip") == [
        "401000", "401004"]


def test_dump(auxtrace, assembled):
    listing = {
        "byte 1 2 3": "Not in sync for 3 bytes",
        "async": "ASYNC",
        "info depth=200 threshold=16 transaction=1":
            "TRACE_INFO depth 200 threshold 16 in transaction",
        "place 0xffff800000001000 el=1 vmid=7 id=9":
            "ADDRESS 0xffff800000001000 EL1 non-secure AArch64 vmid 0x7 id 0x9",
        "address 0xffff800000001203": "ADDRESS 0xffff800000001202 T32",
        "exception irq 0xffff800000001000 at-target=1":
            "EXCEPTION 14 (IRQ) at target 0xffff800000001000",
        "q 300 0xffff800000001004": "Q 300 0xffff800000001004",
        "timestamp 0xfedcba9876543210 5": "TIMESTAMP 0xfedcba9876543210 cycles 5",
        "timestamp 0xfedcba9876543211": "TIMESTAMP 0xfedcba9876543211",
        "cycles 2 3 commit=4": "CYCLE_COUNT 19 commit 4",
        "cancel3 5 E": "CANCEL 5 mispredict after E",
        "mispredict EE": "MISPREDICT after EE",
        "instrumentation 2 0xabc": "INSTRUMENTATION EL2 0xabc",
        "marker": "TIMESTAMP_MARKER",
        "overflow": "OVERFLOW",
        "byte 0x9d 1 2": "Packet cut short",
    }
    snapshot = assembled(LOOP).snapshot("COMMOPT=0 MAXSPEC=255", "\n".join(listing))
    lines = auxtrace("dump", "-i", snapshot).stdout.splitlines()
    assert [line[61:].strip() for line in lines if line.startswith(".  ")] == [*listing.values()]
