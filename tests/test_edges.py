"""Edge counts, held to the runs that made the traces and to `stats`; and the export command."""

import json
import re
from collections import Counter

import pytest
from test_pt_property import OPTIONS, long_trace

from support.binary import assemble
from support.edges import Ranges
from support.flow import TAKEN_BRANCHES, Branch
from support.packets import encode
from support.programs import Program

FORMATS = ["bolt", "llvm-profgen", "gcov"]


def export(auxtrace, *options, form="gcov"):
    return auxtrace("export", "--format", form, "-o", "-", *options).stdout


@pytest.mark.parametrize("name, mean_distance", [
    ("plain", 3), ("plain", 5000), ("no-return-compression", 100), ("everything", 100),
    ("deferred-tips", 5000)])
def test_each_count_is_that_of_the_run(auxtrace, tmp_path, name, mean_distance):
    """With interrupts, overflows and sync points within blocks, and branches between mappings."""
    program = Program(tmp_path / "code", seed=mean_distance, scale=120)
    tracer = long_trace(program, OPTIONS[name], 1, 20_000, mean_distance)
    (tmp_path / "stream").write_bytes(tracer.packets.data)
    found = Ranges.read(export(auxtrace, "--raw", "pt", "-i", tmp_path / "stream",
                               "--image", f"{program.binary.path}@0"))

    segments = program.binary.segments()

    def offset(address):
        return next(address - part.address + part.offset for part in segments if address in part)

    events = tracer.flow.events
    ran = Counter(offset(event) for event in events if isinstance(event, int))
    assert found.counts(ran) == ran
    assert found.branches == Counter((offset(event.source), offset(event.target))
                                     for event in events
                                     if isinstance(event, Branch) and event.flags in TAKEN_BRANCHES)


def test_jumps_between_two_mappings_of_the_same_code(auxtrace, tmp_path):
    binary = assemble(tmp_path / "code", {0x401000: "start: nop; jump: jmp rax"})
    segment, = binary.segments()
    packets = "psb+ start\n200 * tip start+0x100000; tip start\nfup start; tip.pgd -"
    (tmp_path / "stream").write_bytes(encode(packets, binary.labels()))
    found = Ranges.read(export(auxtrace, "--raw", "pt", "-i", tmp_path / "stream", "--image",
                               f"{binary.path}@0", "--image", f"{binary.path}@0x100000"))
    assert found.branches == {(segment.offset + 1, segment.offset): 400}


def listed_instructions(auxtrace, *options):
    """A name that fits no binary gets all of them, each with its instructions."""
    result = auxtrace("export", "--format", "bolt", "-o", "-", "--binary", "none", *options,
                      check=False)
    assert (result.returncode, result.stdout) == (1, "") and "more" not in result.stderr
    return [int(count.replace(",", "")) for count in re.findall(r"([\d,]+) instr", result.stderr)]


@pytest.mark.parametrize("trace, selection", [
    ("ls", []), ("ls", ["--time", "20%-70%"]),
    *(pytest.param("mix", selection, marks=pytest.mark.slow) for selection in (
        ["--comms", "xz"], ["--cpu", "1"], ["--comms", "xz", "--time", "40%-42%"]))])
def test_the_counts_add_up_to_stats(auxtrace, model, trace, selection):
    stats = json.loads(auxtrace("stats", "--json", *model(trace), *selection).stdout)
    listed = listed_instructions(auxtrace, *model(trace), *selection)
    assert sum(listed) == stats["instructions"] > 0


@pytest.mark.parametrize("form", FORMATS)
def test_the_walk_with_times_gives_the_same(auxtrace, model, form):
    options = *model("ls"), "--binary", "libc.so.6"
    assert export(auxtrace, *options, form=form) == export(auxtrace, *options, "--time", "0%-100%",
                                                           form=form) != ""


@pytest.mark.threaded
def test_output_does_not_depend_on_the_workers(auxtrace, model):
    options = *model("mix"), "--binary", "libc.so.6"
    assert export(auxtrace, *options, "-j1") == export(auxtrace, *options, "-j7")


def test_a_file_is_written_whole_or_not_at_all(auxtrace, model, tmp_path):
    output = tmp_path / "profile"
    command = "export", "--format", "bolt", "-o", output, *model("ls")
    assert "this describes /usr/bin/ls" in auxtrace(*command, "--strict").stderr
    assert output.read_text() == export(auxtrace, *model("ls"), form="bolt")

    output.write_text("earlier")
    result = auxtrace(*command, "--tid", "1", check=False)
    assert result.returncode == 1
    assert "--tid matches nothing" in result.stderr and "nothing to export" in result.stderr
    assert (list(tmp_path.iterdir()), output.read_text()) == ([output], "earlier")


@pytest.mark.parametrize("has_code", [True, False])
def test_gaps_are_told_as_in_stats(auxtrace, tmp_path, has_code):
    program = Program(tmp_path / "code", seed=1, scale=6)
    tracer = long_trace(program, OPTIONS["plain"], 1, 900, 20)
    (tmp_path / "stream").write_bytes(tracer.packets.data)
    options = ("--raw", "pt", "-i", tmp_path / "stream", "--strict",
               "--image", f"{program.binary.path}@{0 if has_code else 1 << 24}")
    result = auxtrace("export", "--format", "gcov", "-o", tmp_path / "out", *options, check=False)
    gaps = auxtrace("stats", *options, check=False).stderr
    assert "(overflow)" in gaps and gaps in result.stderr
    assert (result.returncode, (tmp_path / "out").exists()) == (3 if has_code else 1, has_code)


def test_the_ways_to_name_a_binary(auxtrace, model, tmp_path):
    recorded = "/usr/lib/x86_64-linux-gnu/libselinux.so.1"
    local = model("ls")[-1] / recorded[1:]
    (tmp_path / "copy").write_bytes(local.read_bytes())
    names = recorded, "libselinux.so.1", "libselinux.so", local, tmp_path / "copy"
    profiles = {export(auxtrace, *model("ls"), "--binary", name) for name in names}
    assert len(profiles) == 1 and export(auxtrace, *model("ls")) not in profiles


def test_several_programs_need_a_choice(auxtrace, model):
    result = auxtrace("export", "--format", "bolt", "-o", "-", *model("mix"), check=False)
    assert result.returncode == 1 and "give --binary one of" in result.stderr
    assert "/usr/bin/xz (" in result.stderr and "libc.so" not in result.stderr


@pytest.mark.parametrize("options, status, words", [
    ("-o -", 2, "needs --format, with one of"),
    ("--format lcvo -o -", 2, 'and not "lcvo"'),
    ("--format lcov", 2, "give -o FILE"),
    ("--format lcov -o - --max-size 1M", 2, "has no --max-size"),
    ("--format lcov -o - --max-size much", 2, "takes a size"),
    ("--format lcov -o -", 1, "/usr/bin/ls has no line table; build it with -g")])
def test_mistakes(auxtrace, model, options, status, words):
    result = auxtrace("export", *model("ls"), *options.split(), check=False)
    assert (result.returncode, result.stdout) == (status, "") and words in result.stderr
