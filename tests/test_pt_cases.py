"""The corner cases in tests/pt, through auxtrace, libipt and perf."""

import functools
import json
import re
from pathlib import Path

import pytest

from support.cases import BuiltCase, Case, read_cases
from support.flow import Gap, assert_same, assert_script, assert_stats, script_lines
from support.oracles import libipt_flow, perf_script

CASES = {case.name: case
         for path in sorted(Path(__file__).with_name("pt").glob("*.txt"))
         for case in read_cases(path)}
USER_SPACE_END = 1 << 47
PACKET_LINE = re.compile(r"\.  [0-9a-f]{8}: ")


def cases_for(oracle):
    return [name for name, case in CASES.items() if oracle not in case.excused]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return functools.cache(lambda name: BuiltCase(CASES[name], tmp_path_factory.mktemp("case")))


@pytest.mark.parametrize("name", CASES)
def test_script(auxtrace, built, name):
    case = built(name)
    assert_script(auxtrace, case.raw_options(), case.flow)


@pytest.mark.parametrize("name", CASES)
def test_stats(auxtrace, built, name):
    case = built(name)
    assert_stats(auxtrace, case.raw_options(), case.flow)
    # The fast path keeps clear of a buffer's last bytes, and most cases are no longer than that.
    assert_stats(auxtrace, case.raw_options(padding=256, elf=True), case.flow)


@pytest.mark.parametrize("name", [name for name, case in CASES.items()
                                  if (case.cpu or case.ranges) and max(case.code) < USER_SPACE_END])
def test_cpu_and_filters_come_from_the_file(auxtrace, built, name):
    case = built(name)
    assert_script(auxtrace, ["-i", case.perf_data()], case.flow)


@pytest.mark.slow
@pytest.mark.parametrize("name", cases_for("libipt"))
def test_libipt_agrees(build, built, name):
    case = built(name)
    assert_same(libipt_flow(build, *case.libipt_options()), case.flow.libipt_lines())


@pytest.mark.slow
@pytest.mark.parametrize("name", cases_for("perf"))
def test_perf_agrees(built, name):
    case = built(name)
    output = perf_script(case.folder, "-i", case.perf_data(), "--itrace=be", "-F", "flags,ip,addr")
    assert_same(script_lines(output), case.flow.branch_lines())


@pytest.mark.parametrize("packet", ["tnt t", "tip done", "tip.pgd -", "fup done; tip done", ""])
@pytest.mark.parametrize("loop", [
    "jmp spin",
    "call spin",
    "nop; call 1f; hlt; 1: jmp spin",
    ".rept 300; nop; jmp . + 2; .endr; jmp spin",
])
def test_endless_loop_is_one_gap(auxtrace, tmp_path, loop, packet):
    """The packet, or else the next PSB+, needs a place that the loop never reaches."""
    code = f"start: nop\nspin: {loop}\ndone: syscall"
    packets = f"psb+ start; {packet}; psb+ done; tip.pgd -"
    case = BuiltCase(Case("loop", {0x401000: code}, packets), tmp_path)
    done = case.binary.labels()["done"]

    for padding in 0, 256:
        stats = json.loads(auxtrace("stats", "--json", *case.raw_options(padding)).stdout)
        assert [gap["cause"] for gap in stats["gaps"]] == ["endless loop"]
    script = auxtrace("script", *case.raw_options(), "--itrace=i1ie", "-F", "ip")
    lines = script_lines(script.stdout)
    assert lines[0] == "401000"
    assert lines[-2:] == [str(Gap("endless loop")), f"{done:x}"]
    assert stats["instructions"] == len(lines) - 1


@pytest.mark.parametrize("bits", [1, 4, 5])
def test_more_deferred_tips_than_are_looked_up_at_once(auxtrace, tmp_path, bits):
    code = "short: jz 1f; 1: jmp rax; long: nop; nop; jz 2f; 2: jmp rbx"
    group = f"tnt {'t' * bits}; " + "tip long; " * (bits - 1) + "tip short; "
    packets = f"psb+ short; {group * 300} fup short; tip.pgd -"
    case = BuiltCase(Case("deferred", {0x401000: code}, packets), tmp_path)
    stats = json.loads(auxtrace("stats", "--json", *case.raw_options()).stdout)
    assert (stats["instructions"], stats["errors"]) == (300 * (4 * bits - 2), 0)


def test_no_tip_is_deferred_past_an_empty_tnt(auxtrace, tmp_path):
    code = "start: jmp rax; next: jz done; done: syscall"
    packets = "psb+ start; tnt t; tnt.long; tip next; fup next; tip.pgd -"
    case = BuiltCase(Case("empty", {0x401000: code}, packets), tmp_path)
    for padding in 0, 256:
        stats = json.loads(auxtrace("stats", "--json", *case.raw_options(padding)).stdout)
        assert (stats["instructions"], [gap["cause"] for gap in stats["gaps"]]) == (0, ["mismatch"])


@pytest.mark.parametrize("back", ["tnt t", "tip after", "tnt.long t"])
@pytest.mark.parametrize("callee", ["ret", "jmp 1f; 1: nop; ret"])
def test_call_at_the_end_of_a_mapping(auxtrace, tmp_path, callee, back):
    """Its return leads into the next mapping, so no link can."""
    code = {0x401000: f"callee: {callee}; .org 0xffb; start: call callee",
            0x402000: "after: jmp rax"}
    packets = f"psb+ start\n1000 * {back}; tip start\nfup start; tip.pgd -"
    case = BuiltCase(Case("end", code, packets), tmp_path)
    stats = json.loads(auxtrace("stats", "--json", *case.raw_options()).stdout)
    assert (stats["instructions"], stats["calls"], stats["errors"]) == (
        1000 * (3 + callee.count(";")), 1000, 0)


def test_values_of_emulated_ptwrite_share_a_tnt(auxtrace, tmp_path):
    code = 'start: jmp 1f; ud2; .ascii "perf,ptwrite  "; 1: .rept 64; jc . + 2; .endr; jmp start'
    values = [0x11, 2**64 - 1, 0x33]
    bits = "".join(f"{value:064b}" for value in values).translate(str.maketrans("01", "nt"))
    packets = "psb+ start; " + "".join(f"tnt {bits[i:i + 6]}; " for i in range(0, len(bits), 6))
    case = BuiltCase(Case("values", {0x401000: code}, packets), tmp_path)
    output = auxtrace("script", *case.raw_options(), "--itrace=w", "-F", "synth").stdout
    assert re.findall(r"payload: (\w+)", output) == [hex(value) for value in values]


def test_stream_with_no_psb_is_a_gap(auxtrace, tmp_path):
    case = BuiltCase(Case("no-psb", {0x401000: "a: syscall"}, "tip.pge a; tip.pgd -"), tmp_path)
    result = auxtrace("stats", "--json", "--strict", *case.raw_options(), check=False)
    stats = json.loads(result.stdout)
    assert [gap["cause"] for gap in stats["gaps"]] == ["no sync point"]
    assert (stats["instructions"], result.returncode) == (0, 3)


def test_dump_finds_the_packets_that_perf_finds(auxtrace, built, tmp_path):
    """Every sound case that perf can read, as one stream."""
    stream = b"".join(built(name).stream for name in cases_for("perf")
                      if name.startswith(("annotations/", "branches/", "events/", "tsx/")))
    case = BuiltCase(Case("dump", {0x401000: "nop"}), tmp_path)
    case.stream = stream + bytes(-len(stream) % 8)

    def packets(output):
        return [line.split() for line in output.splitlines() if PACKET_LINE.match(line)]

    expected = packets(perf_script(tmp_path, "-i", case.perf_data(), "-D"))
    assert len(expected) > 300
    assert_same(packets(auxtrace("dump", *case.raw_options()[:4]).stdout), expected)
