"""Intel BTS. No file here is from hardware: each is written from a run, and perf reads it too."""

import json
import re
from itertools import islice
from random import Random

import pytest

from support.binary import assemble
from support.flow import Branch, Flow, assert_same, assert_script, assert_stats, script_lines
from support.other_formats import KERNEL_RETURN, BtsRecording, bts, user_branches
from support.programs import Program
from support.workload import TASK, Library

BRANCHES = "--itrace=be -F flags,ip,addr"


def steps_of(library: Library, count):
    """A run that ends with a branch."""
    steps = list(islice(library.run(Random(count)), count))
    while steps[-1].flags != "call":
        steps.pop()
    return steps


def flow_of(steps):
    events = [Branch("tr strt", KERNEL_RETURN, steps[0].ip)]
    for step in steps:
        events.append(step.ip)
        if step.flags == "tr end syscall":
            events += [Branch(step.flags, step.ip, 0), Branch("tr strt", KERNEL_RETURN, step.to)]
        elif step.flags:
            events.append(Branch(step.flags, step.ip, step.to))
    return Flow(events)


def records_of(steps):
    return [(KERNEL_RETURN, steps[0].ip), *user_branches(steps)]


def recorded(*buffers, **options):
    recording = BtsRecording(**options)
    recording.launch(0, TASK)
    for data in buffers:
        recording.trace(0, TASK, data, reference=1)
    return recording


def of_binary(binary, data, **options):
    recording = recorded(data, **options)
    for segment in binary.segments():
        recording.mmap(0, TASK, binary.path, segment.address, len(segment.code), segment.offset)
    return recording


def pairs(lines):
    return [tuple(int(word, 16) for word in line.split()[-3::2]) for line in lines if "=>" in line]


def test_records_are_listed_as_by_perf(auxtrace, perf, library, tmp_path):
    path = recorded(bts(records_of(steps_of(library, 100)))).write(tmp_path / "perf.data")
    ours, perfs = (re.findall(r"\w+ -> \w+ (?:pred|miss)", run.stdout) for run in (
        auxtrace("dump", "-i", path), perf("script", "-D", "-i", path)))
    assert ours and ours == perfs


@pytest.mark.parametrize("options", ["", "--itrace=b -F +flags,+addr",
                                     "--itrace=cr -F ip,sym,addr"])
def test_branches_are_perfs(script, library, options):
    """perf drops the last record of a buffer, so that is padding. It has no kernel to read."""
    script.load(recorded(bts([*records_of(steps_of(library, 2000)), (0, 0)])))

    def in_user_space(lines):
        return [line for line in lines
                if not re.search(rf"{KERNEL_RETURN:x}|(=>|\]\)) 0\b|error|syscall", line)]

    ours = in_user_space(script.ours(options))
    assert len(ours) > 100
    assert_same(ours, in_user_space(script.perfs(options)))


@pytest.mark.threaded
def test_the_flow_is_the_run(auxtrace, script, library):
    """Over several segments and buffers, with padding where the first two segments meet."""
    steps = steps_of(library, 30_000)
    records = records_of(steps)
    records[2040:2040] = [(0, 0)] * 170
    records[4090:4090] = [(0, 0)] * 10
    recording = recorded(*(bts(records[at:at + 3001]) for at in range(0, len(records), 3001)))
    script.load(recording)
    for jobs in "-j1", "-j3":
        assert_script(auxtrace, [*script.options, jobs], flow_of(steps))
        assert_stats(auxtrace, [*script.options, jobs], flow_of(steps))
    piped = auxtrace("script", "-i", "-", *script.options[2:], *BRANCHES.split(),
                     input=recording.pipe())
    assert_same(script_lines(piped.stdout), flow_of(steps).branch_lines())


@pytest.mark.slow
def test_a_real_program_counts_as_from_pt(auxtrace, model, tmp_path):
    """The branches of `ls`, as its PT trace gives them, and then one to where that ends."""
    source, symfs = model("ls")[:2], model("ls")[2:]
    output = auxtrace("script", *source, *symfs, "--show-mmap-events", *BRANCHES.split()).stdout
    branches = pairs(output.splitlines())
    records = [(ip or KERNEL_RETURN, to) for ip, to in branches if to]
    recording = recorded(bts([*records, (KERNEL_RETURN, branches[-1][0])]))
    for address, size, offset, path in re.findall(r"\[(\w+)\((\w+)\) @ (\w+) .* (/.*)", output):
        recording.mmap(0, TASK, path, int(address, 0), int(size, 0), int(offset, 0))
    as_bts = "-i", recording.write(tmp_path / "perf.data")
    ours, pts = (json.loads(auxtrace("stats", "--json", *options, *symfs).stdout)
                 for options in (as_bts, source))
    names = "instructions", "taken_branches", "calls", "errors"
    assert [ours[name] for name in names] == [pts[name] for name in names]


def test_call_chains_survive_system_calls(script, library):
    script.load(recorded(bts(records_of(steps_of(library, 3000)))))
    chains = "\n".join(script.ours("--itrace=i1ig -F ip,sym")).strip().split("\n\n")
    names = {" ".join(chain.split()[1::2]) for chain in chains}
    assert names == {"main", "outer main", "inner main", "leaf main", "inner outer main",
                     "leaf inner main", "leaf inner outer main"}


@pytest.mark.parametrize("seed", range(3))
def test_an_interrupt_at_every_instruction(auxtrace, tmp_path, seed):
    """The kernel is not traced, so each shows only as the return from it."""
    program = Program(tmp_path / "code", seed, scale=30)
    records, events = [], []
    for step in islice(program.run(), 1500):
        records += [(KERNEL_RETURN, step.ip), *user_branches([step])]
        events += [Branch("tr end async", step.ip, 0)] * bool(events) + flow_of([step]).events
    records.append((KERNEL_RETURN, step.to))
    events += [Branch("tr end async", step.to, 0), Branch("tr strt", KERNEL_RETURN, step.to)]
    options = ["-i", of_binary(program.binary, bts(records)).write(tmp_path / "perf.data")]
    assert_script(auxtrace, options, Flow(events))
    assert_stats(auxtrace, options, Flow(events))


def test_the_kernel_traced_too(auxtrace, tmp_path):
    binary = assemble(tmp_path / "code", {
        0x1000: "start: nop; hit: call leaf; back: syscall; after: jmp start; leaf: ret",
        0xFFFFFFFF81000000: "handler: nop; iret: iretq; entry: sysretq"})
    at = binary.labels()
    events = [("tr strt", None, "start"), "start", ("hw int", "hit", "handler"), "handler", "iret",
              ("iret", "iret", "hit"), "hit", ("call", "hit", "leaf"), "leaf",
              ("return", "leaf", "back"), "back", ("syscall", "back", "entry"), "entry",
              ("sysret", "entry", "after"), ("tr end", "after", None)]
    flow = Flow([at[event] if isinstance(event, str) else
                 Branch(event[0], at.get(event[1], 0), at.get(event[2], 0)) for event in events])
    data = bts(event[1:] for event in flow.events if isinstance(event, Branch))
    options = ["-i", of_binary(binary, data, kernel=True).write(tmp_path / "perf.data")]
    assert_script(auxtrace, options, flow)
    assert_stats(auxtrace, options, flow)


def test_without_the_binary_every_record_still_shows(auxtrace, library, tmp_path):
    records = [record for record in records_of(steps_of(library, 20_000))
               if record[0] != KERNEL_RETURN]
    source = "-i", recorded(bts(records)).write(tmp_path / "perf.data")
    result = auxtrace("script", *source, *BRANCHES.split())
    lines = script_lines(result.stdout)
    assert_same(pairs(lines), records)
    assert lines.count("error 5") == 1 and "work.so" in result.stderr
    assert json.loads(auxtrace("stats", "--json", *source).stdout)["instructions"] == 0


def test_profiles_pass_over_records_in_missing_code(auxtrace, script, library):
    """Such a record is a branch of no instruction."""
    steps = steps_of(library, 3000)
    astray = [(0x5000 + 16 * i, 0x5008 + 16 * i) for i in range(5)]
    script.load(recorded(bts([(KERNEL_RETURN, 0x5000), *astray, *records_of(steps)])))

    def output(*command):
        result = auxtrace(*command, *script.options)
        assert "missing code" in result.stderr
        return result.stdout

    stacks = [line.split() for line in output("export", "--format=folded", "-o-").splitlines()]
    assert sum(int(count) for _, count in stacks) == len(steps)
    calls = sum(step.to == library.labels["leaf"] for step in steps[:-1] if step.flags)
    assert json.loads(output("calls", "leaf", "--json"))["count"] == calls > 0
    thread, = json.loads(output("last", "--branches", "--json"))["threads"]
    assert thread["steps"][-1]["flags"] == "call"


def test_a_missing_record_is_a_mismatch(script, library):
    steps = steps_of(library, 200)
    records = records_of(steps)
    records.remove(next((step.ip, step.to) for step in steps if step.flags == "call"))
    script.load(recorded(bts(records)))
    lines = script.ours(BRANCHES)
    assert [line for line in lines if "error" in line] == ["error 6"]
    assert [pair for pair in pairs(lines) if pair[1]] == records


def test_lost_data_is_one_gap(script, library):
    records = records_of(steps_of(library, 200))
    recording = recorded()
    recording.trace(0, TASK, bts(records[:20]), truncated=True)
    recording.trace(0, TASK, bts(records[30:]))
    script.load(recording)
    lines = script.ours(BRANCHES)
    assert [line for line in lines if "error" in line] == ["error 8"]
    assert [pair for pair in pairs(lines) if all(pair)] == records[:20] + records[30:]


def test_the_unused_end_of_the_ring_is_no_loss(script, library):
    """The offsets count it, and perf leaves it out."""
    steps = steps_of(library, 200)
    data = bts(records_of(steps))
    recording = recorded()
    for offset, part in (0, data[:480]), (496, data[480:]):
        recording.announce(0, TASK, 0, offset, len(part) + 16)
        recording.buffer(0, 0, offset, part, TASK.tid)
    script.load(recording)
    assert_same(script.ours(BRANCHES), flow_of(steps).branch_lines())


def test_snapshots_that_overlap(script, library):
    records = records_of(steps_of(library, 3000))
    data = bts(records)
    recording = recorded(snapshots=True)
    for first, last in (0, 200), (50, 300), (600, 800):
        recording.buffer(0, 0, 8, data[24 * first:24 * last], TASK.tid)
    script.load(recording)
    lines = script.ours(BRANCHES)
    assert_same([pair for pair in pairs(lines) if all(pair)], records[:300] + records[600:800])
    assert not any("error" in line for line in lines)


def test_a_buffer_that_ends_within_a_record(script, library):
    records = records_of(steps_of(library, 200))
    script.load(recorded(bts(records[:20])[:-8], bts(records[20:])[:-16]))
    lines = script.ours(BRANCHES)
    assert [line for line in lines if "error" in line] == ["error 8", "error 3"]
    assert [pair for pair in pairs(lines) if all(pair)] == records[:19] + records[20:-1]


def test_noise_is_no_success(auxtrace, script, library):
    random = Random(0)
    near = [library.labels["main"] + random.randrange(-9, 400) for _ in range(6000)]
    script.load(recorded(bts(zip(near[::2], near[1::2])), random.randbytes(2400)))
    for command in ["stats"], ["script", "--itrace=i1ibgle"]:
        result = auxtrace(*command, *script.options, "--strict", check=False)
        assert result.returncode == 3 and "mismatch" in result.stderr
