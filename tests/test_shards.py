"""--shard and `merge`."""

import json
import shlex
import struct
import subprocess
from collections import Counter
from itertools import islice
from pathlib import Path
from random import Random

import pytest

from support import coresight, perfdata, shard
from support.binary import shared_library
from support.shard import COVER, covered
from support.workload import LIBRARY, MS, Workload

SAMPLES = Path(__file__).with_name("shards")
HABITS = Path(__file__).with_name("software") / "habits.c"
COMMANDS = [
    "stats", "stats --json", "report", "report --json --no-inline", "report --sort line",
    "report --sort thread", "report -s binary -g --top 1", "report inner", "report innre",
    "report --annotate inner", "export --format folded", "export --format pprof",
    "export --format lcov", "export --format bolt", "export --format llvm-profgen",
    "export --format gcov --binary work.so",
]
KINDS = ["stats --json", "report --json", "export --format bolt"]


class Shards:
    def __init__(self, auxtrace, folder):
        self.auxtrace, self.folder = auxtrace, folder
        self.made = 0

    def write(self, command, source, number, count):
        self.made += 1
        path = self.folder / f"{self.made}.shard"
        result = self.auxtrace(*shlex.split(command), *source, "--shard", f"{number}/{count}",
                               "-j", 1 + number % 3, "-o", path)
        assert (result.stdout, result.stderr) == ("", "")
        return path

    def all(self, command, source, count):
        return [self.write(command, source, number + 1, count) for number in range(count)]

    def outcome(self, *arguments):
        path = self.folder / "output"
        path.unlink(missing_ok=True)
        result = self.auxtrace(*arguments, "-o", path, check=False)
        return result.returncode, result.stderr, path.read_bytes() if path.exists() else None

    def agree(self, command, source, count):
        """Gives the exit status, the messages and the output."""
        whole = self.outcome(*shlex.split(command), *source)
        assert self.outcome("merge", *self.all(command, source, count)[::-1]) == whole
        return whole

    def refusal(self, *paths):
        status, message, output = self.outcome("merge", *paths)
        assert (status, output) == (1, None)
        return message


@pytest.fixture
def shards(auxtrace, tmp_path):
    return Shards(auxtrace, tmp_path)


def save(recording, library, path):
    return "-i", recording.write(path), "--symfs", library.sysroot


@pytest.fixture(scope="module")
def lossy(library, tmp_path_factory):
    """Five threads move among three CPUs, whose rings are sometimes full."""
    workload = Workload(library, 1, cpus=3, threads=5, turns=40, losses=0.1, pauses=(3000, MS))
    return save(workload.record(rounds=3), library, tmp_path_factory.mktemp("pt") / "lossy.data")


@pytest.fixture(scope="module")
def other(library, tmp_path_factory):
    return save(Workload(library, 3).record(), library, tmp_path_factory.mktemp("pt") / "o.data")


@pytest.mark.parametrize("command", COMMANDS)
def test_merged_shards_equal_the_whole(shards, lossy, command):
    status, messages, _ = shards.agree(command, (*lossy, "--strict"), 3)
    assert status == (1 if "innre" in command else 3) and "lost data" in messages


@pytest.mark.parametrize("count", [1, pytest.param(2, marks=pytest.mark.threaded),
                                   pytest.param(13, marks=pytest.mark.slow)])
@pytest.mark.parametrize("command", KINDS)
def test_any_number_of_shards(shards, other, command, count):
    assert shards.agree(command, other, count)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("filters", ["--tid 200,300", "--cpu 1", "--time 20%-40%,60%-70%",
                                     "--comms nobody"])
@pytest.mark.parametrize("command", KINDS)
def test_filters(shards, lossy, command, filters):
    shards.agree(command, (*lossy, *filters.split()), 3)


@pytest.mark.parametrize("command", KINDS)
def test_gaps_with_no_clock_keep_their_order(shards, library, tmp_path, command):
    recording = Workload(library, 4, config=0, turns=30).record()
    assert "missing code" in shards.agree(command, save(recording, library, tmp_path / "t"), 4)[1]


def test_more_gaps_than_are_listed(shards, library, tmp_path):
    recording = Workload(library, 5, turns=40, steps=2000, psb_period=100).record()
    output = shards.agree("stats --json", ("-i", recording.write(tmp_path / "t")), 5)[2]
    assert json.loads(output)["errors"] > len(json.loads(output)["gaps"]) == 1000


@pytest.mark.parametrize("command", KINDS)
def test_a_truncated_recording(shards, lossy, tmp_path, command):
    (tmp_path / "cut").write_bytes(lossy[1].read_bytes()[:-9000])
    assert shards.agree(command, ("-i", tmp_path / "cut", *lossy[2:], "--strict"), 3)[0] == 3


def test_a_pipe_is_the_same_trace_as_its_copy(auxtrace, shards, library, tmp_path):
    (tmp_path / "pipe").write_bytes(Workload(library, 6).record(rounds=3).pipe())
    source = ("-i", tmp_path / "pipe", "--symfs", library.sysroot)
    auxtrace("report", "-i", "-", *source[2:], "--shard=2/2", "-o", tmp_path / "piped",
             input=source[1].read_bytes())
    merged = auxtrace("merge", shards.write("report", source, 1, 2), tmp_path / "piped")
    assert merged.stdout == auxtrace("report", *source).stdout


@pytest.mark.parametrize("seed",
                         [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_damaged_trace(shards, library, tmp_path, seed):
    workload, random = Workload(library, seed, turns=40, losses=0.05), Random(seed)
    for cpu in workload.cpus:
        for _ in range(40):
            cpu.packets.data[random.randrange(len(cpu.packets.data))] = random.randrange(256)
    source = save(workload.record(), library, tmp_path / "t")
    for command in KINDS:
        assert "gap" in shards.agree(command, source, 4)[1]


def one_after_another(library, clock_jumps_in=None):
    """Four threads each have one long turn on one CPU."""
    workload = Workload(library, 2, cpus=1, threads=4, turns=0, pauses=(MS,))
    threads, cpu = workload.threads, workload.cpus[0]
    for thread in threads:
        workload.threads = [thread]
        for turn in range(30):
            workload.take_turns(1, 1000)
            if turn == 29 and thread.task.tid == clock_jumps_in:
                cpu.now += 1 << 40
                cpu.resume(thread.ip)
                cpu.execute(steps := [*islice(thread.steps, 20)])
                cpu.stop(steps[-1].to)
                thread.ip, cpu.now = steps[-1].to, cpu.now - (1 << 40)
    workload.threads = threads
    return workload.record()


def test_shards_that_skip_trace_agree(shards, library, tmp_path):
    source = save(one_after_another(library), library, tmp_path / "t")
    assert shards.agree("report --json", source, 4)[0] == 0
    assert shards.agree("report --sort thread --comms work1,work2", source, 3)[0] == 0


def test_a_damaged_clock_gives_no_trace_to_a_later_thread(shards, library, tmp_path):
    """It jumps where thread 200 gives way to 300."""
    source = save(one_after_another(library, clock_jumps_in=200), library, tmp_path / "t")
    assert "bad packet" in shards.agree("report --json", source, 4)[1]
    shards.agree("stats", source, 4)


def test_only_the_shard_that_decodes_it_meets_a_misplaced_thread(shards, tmp_path):
    """Three threads take turns on a CPU, and a context id names the first amid the second's."""
    (tmp_path / "code").write_bytes(coresight.CODE)
    tasks = [perfdata.Task(tid, tid) for tid in (100, 200, 300)]
    data = coresight.CoreSightData(
        [coresight.cpu_block(0, configr=coresight.CONTEXT_IDS | coresight.TIMESTAMPS)])
    trace = b""
    for number, task in enumerate(tasks):
        start = (1 + 20 * number) * MS
        data.comm(1, task, "task")
        data.mmap(2, task, tmp_path / "code", coresight.BASE, len(coresight.CODE))
        data.switch(start - 1, 0, tasks[number - 1] if number else None, task)
        for lap in range(20):
            tid = 100 if (task.tid, lap) == (200, 4) else task.tid
            trace += coresight.turns(0, 24000, time=start + lap * MS, id=tid)
    data.spans(tasks[-1], 0, (70 * MS, coresight.frames([(0x10, trace)]), 0))
    source = ("-i", data.write(tmp_path / "t"))
    outcomes = sorted(shards.outcome("report", *source, f"--shard={k}/3") for k in (1, 2, 3))
    assert [status for status, _, _ in outcomes] == [0, 0, 1]
    assert "thread 100 runs where the records do not place it" in outcomes[-1][1]
    assert shards.agree("report", source, 1)[0] == shards.agree("stats", source, 4)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_recorded_threads(auxtrace, shards, tmp_path, compiler):
    program, data = tmp_path / "habits", tmp_path / "perf.data"
    subprocess.run([compiler, "-O1", "-g", "-D_GNU_SOURCE", "-pthread", "-o", program, HABITS],
                   check=True)
    auxtrace("record", "--unit", "software", "-o", data, "--", program, "crowd")
    for command in ("stats", "report --json", "export --format lcov"):
        assert shards.agree(command, ("-i", data, "--strict"), 3)[0] == 0


@pytest.mark.parametrize("name", ["juno_r1_1", "TC2"])
def test_snapshot_folders(shards, corpus, name):
    for command in ("stats", "export --format folded"):
        assert shards.agree(command, ("-i", corpus / "coresight" / name), 3)[0] == 0


def test_merge_finds_binaries_in_a_pack_or_where_it_is_told(auxtrace, shards, library, other,
                                                            tmp_path):
    pack, command = tmp_path / "pack", "export --format bolt"
    auxtrace("pack", *other, "-o", pack)
    whole = shards.agree(command, ("-i", pack), 2)
    parts = shards.all(command, ("-i", pack), 2)
    moved = pack.rename(tmp_path / "moved")
    assert "work.so" in shards.refusal(*parts)
    assert shards.outcome("merge", *parts, "--pack", moved) == whole
    assert shards.outcome("merge", *parts, "--symfs", library.sysroot) == whole


def test_many_traces_add_up(auxtrace, shards, lossy, other):
    def apart_and_merged(command):
        parts = [shards.write(command, source, 1, 1) for source in (lossy, other)]
        merged = auxtrace("merge", *parts).stdout
        assert auxtrace("merge", *parts[::-1]).stdout == merged
        apart = [auxtrace(*command.split(), *source, "-o-").stdout for source in (lossy, other)]
        return apart, merged

    def counted(text, prefix, separator):
        counts = Counter()
        for line in text.splitlines():
            if line.startswith(prefix):
                key, count = line.rsplit(separator, 1)
                counts[key] += int(count)
        assert counts
        return counts

    apart, merged = apart_and_merged("stats --json")
    for key in ("instructions", "taken_branches", "calls", "errors"):
        assert json.loads(merged)[key] == sum(json.loads(each)[key] for each in apart)
    assert len(json.loads(merged)["threads"]) == 5 + 3
    for name, *form in (("folded", "work", " "), ("lcov", "DA:", ",")):
        apart, merged = apart_and_merged(f"export --format {name}")
        assert counted(merged, *form) == counted("".join(apart), *form)


def test_missing_and_repeated_shards(shards, other):
    parts = shards.all("stats", other, 4)
    assert f"shard 3/4 of {other[1]} is missing" in shards.refusal(*parts[:2], parts[3])
    assert "shards 1/4, 4/4 of" in shards.refusal(*parts[1:3])
    assert "and 89 more" in shards.refusal(shards.write("stats", other, 1, 100))
    again = shards.write("stats", other, 2, 4)
    assert f"{again} repeats {parts[1]}: both are shard 2/4" in shards.refusal(*parts, again)
    whole = shards.write("stats", other, 1, 1)
    assert "both are shard 1/1" in shards.refusal(whole, whole)


def test_foreign_shards(shards, lossy, other):
    parts = shards.all("report --top 3 -g", other, 3)
    for what, command, source, count in [
        ("trace", "report --top 3 -g", lossy, 3),
        ("number of shards (shard 1/4)", "report --top 3 -g", other, 4),
        ("command (`stats`)", "stats", other, 3),
        ("command (`report --top=4 --call-graph`)", "report --top 4 -g", other, 3),
        ("selection (--tid 100,200-300)", "report --top 3 -g --tid 100,200-300", other, 3),
    ]:
        odd = shards.write(command, source, 1, count)
        assert f"{odd} is from another {what}" in shards.refusal(odd, *parts[1:])
    respelled = shards.write("report --call-graph --top=3", other, 1, 3)
    assert shards.outcome("merge", respelled, *parts[1:]) == shards.outcome("merge", *parts)


def test_files_that_are_not_sound(shards, other, tmp_path):
    data = shards.write("stats", other, 1, 1).read_bytes()
    body, path = data[COVER.size:], tmp_path / "unsound"
    assert covered(body) == data
    for contents, message in [
        *((data[:size], "is truncated") for size in (0, 5, 10, 20, len(data) - 1)),
        (data + b"\n", "is damaged"),
        (data[:-1] + b"\1", "is damaged"),
        (covered(body[:-1]), "is damaged"),
        (covered(body, version=2), "has format version 2"),
        (other[1].read_bytes(), "is not a shard"),
    ]:
        path.write_bytes(contents)
        assert f"{path} {message}" in shards.refusal(path)


@pytest.mark.parametrize("command", [*KINDS, "report --annotate inner", "export --format lcov"])
def test_nonsense_under_a_right_checksum(shards, lossy, tmp_path, command):
    body, random = shards.write(command, lossy, 1, 1).read_bytes()[COVER.size:], Random(command)
    for _ in range(25):
        at = random.randrange(len(body) - 4)
        (tmp_path / "odd").write_bytes(covered(body[:at] + b"\xff\xff\xff\x7f" + body[at + 4:]))
        status, message, output = shards.outcome("merge", tmp_path / "odd")
        assert (status == 0) == (output is not None) and (status == 0 or message)


def test_a_function_past_the_end_of_its_binary_lists_only_what_ran(auxtrace, library, tmp_path):
    start, binary = 1 << 30, shard.binary(LIBRARY, library.binary.build_id())
    function = binary + shard.string("f") + struct.pack("<QQB", start, 64, 0)
    ran = shard.listed([struct.pack("<QQH3B", start + 8, 5, 0, 1, 0, 0)])
    (tmp_path / "odd").write_bytes(shard.shard(
        "report --annotate=f --json", shard.EDGES, shard.listed([binary + ran + shard.listed([])]),
        functions=[function]))
    listing = auxtrace("merge", tmp_path / "odd", "--symfs", library.sysroot).stdout
    assert [insn["count"] for insn in json.loads(listing)["functions"][0]["code"]] == [5]


@pytest.mark.parametrize("name", ["stats", "folded", "bolt"])
def test_version_1_still_opens(auxtrace, tmp_path, name):
    """The samples are of a Workload. Never make them again: add some for each new version."""
    shared_library(tmp_path / LIBRARY[1:], json.loads((SAMPLES / "v1-library.json").read_text()))
    merged = auxtrace("merge", *SAMPLES.glob(f"v1-{name}-*.shard"), "--symfs", tmp_path)
    assert merged.stdout == (SAMPLES / f"v1-{name}.txt").read_text()
    assert "lost data" in merged.stderr


@pytest.mark.parametrize("arguments", [
    *(f"stats --shard={text} -o out" for text in "0/2 3/2 1 1/ /2 1/2x 1/10001".split()),
    "stats --shard 1/2", "export --format html --shard 1/2 -o out", "script --shard 1/2", "merge",
])
def test_usage(auxtrace, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = auxtrace(*arguments.split(), check=False)
    assert result.returncode == 2 and "--shard" in result.stderr and not [*tmp_path.iterdir()]


def test_no_output_replaces_its_input(auxtrace, shards, other, tmp_path):
    part = shards.write("stats", other, 1, 1)
    content = part.read_bytes()
    for words in (["merge", part], ["stats", "--shard=1/2", "-i", part], ["report", "-i", part],
                  ["export", "--format", "lcov", "-i", part]):
        result = auxtrace(*words, "-o", part, check=False)
        assert result.returncode == 2 and "is the input" in result.stderr
    assert part.read_bytes() == content


def test_a_shard_that_fails_leaves_no_file(auxtrace, tmp_path):
    trace = perfdata.PerfData().write(tmp_path / "empty")
    result = auxtrace("stats", "-i", trace, "--shard=1/2", "-o", tmp_path / "out", check=False)
    assert result.returncode == 1 and [*tmp_path.iterdir()] == [trace]
