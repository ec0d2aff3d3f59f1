"""Commands that run out of memory or of disk, or whose files shrink under them."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from conftest import BUILD, ROOT, TIMEOUT_SECONDS, Program, judge

from support.planted import Planted

PAGE = os.sysconf("SC_PAGESIZE")
OLD = b"what was there before"
FORMATS = ["html", "perfetto", "folded", "pprof", "lcov", "bolt", "llvm-profgen", "gcov"]
# Those that can take -o FILE, and those that cannot.
WRITERS = [*(f"export --format {name}" for name in FORMATS), "stats --json", "report -g",
           "report --sort line", "report --annotate leaf", "stats --shard 1/2",
           "report --shard 1/1", "export --format lcov --shard 1/2", "inject --itrace=i9ibl",
           "pack"]
PRINTERS = ["info", "dump", "script --itrace=i9ibegl -F +srcline", "script --insn-trace=disasm",
            "calls shapes::inner", "last --lines", "last --json"]
# These crash or exit when they lack memory, as docs/limits.md says.
FRAGILE = ("libdw", "libcapstone")


@dataclass
class Outcome:
    status: int
    stdout: bytes
    files: dict[str, bytes]
    stderr: str = field(compare=False)


class Bench:
    """Runs commands whose -o is `out`, which holds OLD and is alone in its folder."""

    def __init__(self, auxtrace, folder):
        self.auxtrace, self.folder = auxtrace, folder
        self.out = folder / "output/out"
        self.out.parent.mkdir()

    def words(self, command, trace, jobs=1):
        return [*command.split(), "-i", trace, *["-o", self.out] * (command in WRITERS),
                *[f"--jobs={jobs}"] * (command not in ("info", "dump", "pack"))]

    def run(self, words, *, launcher=(), stdout=subprocess.PIPE, input=b"", **variables):
        self.out.write_bytes(OLD)
        env = self.auxtrace.env | {name: str(value) for name, value in variables.items()}
        result = subprocess.run([*launcher, *self.auxtrace.command(*words)], env=env, input=input,
                                stdout=stdout, stderr=subprocess.PIPE, timeout=TIMEOUT_SECONDS)
        stderr = result.stderr.decode(errors="replace")
        judge([*result.args, repr(variables)], result.returncode, stderr, check=False)
        files = {path.name: path.read_bytes() for path in self.out.parent.iterdir()}
        return Outcome(result.returncode, result.stdout or b"", files, stderr)

    def survey(self, words, scarcity, **how):
        """The outcome when nothing is refused, and the callers of each request."""
        log = self.folder / "requests"
        whole = self.run(words, LD_PRELOAD=scarcity, SCARCITY_LOG=log, **how)
        assert whole.status == 0, whole.stderr
        return whole, [line.split() for line in log.read_text().splitlines()]


def has_failed(outcome, cause):
    return (outcome.status, outcome.files) == (1, {"out": OLD}) and re.search(cause, outcome.stderr)


@pytest.fixture
def bench(auxtrace, tmp_path):
    return Bench(auxtrace, tmp_path)


@pytest.fixture(scope="module")
def scarcity(preloadable):
    return preloadable("scarcity")


@dataclass
class Tiny:
    program: Path
    trace: Path
    pipe: bytes  # Compressed.


@pytest.fixture(scope="module")
def tiny(module_auxtrace, tmp_path_factory):
    """By architecture."""
    def make(arch):
        planted = Planted(module_auxtrace, tmp_path_factory.mktemp(arch), "tiny.c", arch, "-O2",
                          "-nostdlib", "-static", "-ebegin")
        trace = planted.record("tiny")
        with open(trace.with_suffix(".pipe"), "w+b") as pipe:
            module_auxtrace("record", "--unit=software", "-N", "-z", "-o", "-", planted.program,
                            stdout=pipe, check=False)
        return Tiny(planted.program, trace, trace.with_suffix(".pipe").read_bytes())
    return {arch: make(arch) for arch in ("x86_64", "aarch64")}


# Memory


def sites_of(requests):
    """The first request from each place: the nearest callers, and the nearest of our own."""
    sites = {}
    for number, (_, *callers) in enumerate(requests):
        ours = [caller for caller in callers if caller.startswith(("+", "libauxtrace"))]
        if not any(caller.startswith(FRAGILE) for caller in callers):
            sites.setdefault((*callers[:2], *ours[:3]), number)
    return sites


def assert_refusals_are_errors(bench, scarcity, runs):
    """Refuses a request from each place that no earlier run has had: once, or from then on."""
    seen, failures = set(), 0
    for words, how in runs:
        whole, requests = bench.survey(words, scarcity, **how)
        sites = sites_of(requests)
        numbers = [number for site, number in sites.items() if site not in seen]
        seen.update(sites)
        for turn, number in enumerate(numbers):
            outcome = bench.run(words, LD_PRELOAD=scarcity, SCARCITY_FIRST=number,
                                SCARCITY_LAST=number if turn % 4 else 1 << 62, **how)
            if outcome != whole:
                story = f"{words}, request {number} of {requests[number]}: {outcome.stderr}"
                assert has_failed(outcome, "memory"), story
                assert whole.stdout.startswith(outcome.stdout), story
                failures += 1
    assert failures > 20


@pytest.mark.slow
def test_a_refused_allocation_is_an_error_or_changes_nothing(bench, scarcity, tiny, tmp_path):
    runs = []
    for arch, each in tiny.items():
        runs += [(bench.words(command, each.trace), {}) for command in PRINTERS + WRITERS]
        runs += [(bench.words("stats", "-"), {"input": each.pipe})]
    for name, command in ("pack", "pack"), ("shard", "report --shard 1/1"):
        bench.auxtrace(*command.split(), "-i", each.trace, "-o", tmp_path / name)
    runs += [(bench.words("report -g", tmp_path / "pack"), {}),
             (["merge", tmp_path / "shard", "-o", bench.out], {})]
    assert_refusals_are_errors(bench, scarcity, runs)


@pytest.mark.slow
def test_the_page_loses_no_part_of_its_json(bench, scarcity):
    """What a refusal costs depends on the bytes being written, so each of the last is refused."""
    words = bench.words("export --format html", ROOT / "tests/samples/v1.pack")
    whole, requests = bench.survey(words, scarcity)
    for number in range(len(requests))[-100:]:
        outcome = bench.run(words, LD_PRELOAD=scarcity, SCARCITY_FIRST=number, SCARCITY_LAST=number)
        assert outcome == whole or has_failed(outcome, "memory"), requests[number]


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_a_refused_allocation_reaches_the_caller_of_the_library(scarcity, tiny, tmp_path, arch):
    bench = Bench(Program(BUILD / "tests/api/api_session", tmp_path), tmp_path)
    words = ["-j1", "-t", "bi9igl", "everything,count,branches,packets", tiny[arch].trace]
    whole, requests = bench.survey(words, scarcity)
    numbers = [number for site, number in sites_of(requests).items()
               if any(caller.startswith("libauxtrace") for caller in site)]
    errors = 0
    for number in numbers:
        outcome = bench.run(words, LD_PRELOAD=scarcity, SCARCITY_FIRST=number, SCARCITY_LAST=number)
        if outcome != whole:
            assert re.search(rb"^error\t0\t", outcome.stdout, re.M), requests[number]
            errors += 1
    assert errors > 10


@pytest.mark.slow
@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_a_refused_thread_changes_nothing(bench, scarcity, tiny, arch):
    """The first is asked for while there is only one, so its number is always the same."""
    words = bench.words("export --format folded", tiny[arch].trace, jobs=4)
    whole, requests = bench.survey(words, scarcity)
    first = [function for function, *_ in requests].index("pthread_create")
    assert bench.run(words, LD_PRELOAD=scarcity, SCARCITY_FIRST=first, SCARCITY_LAST=first) == whole


# Disk


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_leaves_the_old_file(bench, tiny, command):
    words = bench.words(command, tiny["x86_64"].trace)
    whole = bench.run(words)
    size = len(whole.files["out"])
    assert whole.status == 0 and whole.files["out"] != OLD
    for room in 0, size // 2, size - 1:
        outcome = bench.run(words, launcher=["prlimit", f"--fsize={room}"])
        assert has_failed(outcome, f"cannot write {bench.out}: File too large"), outcome.stderr


@pytest.mark.parametrize("command", [*PRINTERS, *WRITERS[:-1]])
def test_a_full_stdout_is_an_error(bench, tiny, command):
    words = ["-" if word == bench.out else word
             for word in bench.words(command, tiny["x86_64"].trace)]
    with open("/dev/full", "wb") as full:
        assert has_failed(bench.run(words, stdout=full), "No space left on device")


def test_merge_on_a_full_disk(bench, tiny, tmp_path):
    shard = tmp_path / "shard"
    bench.auxtrace("report", "--shard=1/1", "-i", tiny["x86_64"].trace, "-o", shard)
    outcome = bench.run(["merge", shard, "-o", bench.out], launcher=["prlimit", "--fsize=10"])
    assert has_failed(outcome, "File too large")


def test_a_recording_on_a_full_disk_is_an_error(bench, tiny):
    words = ["record", "--unit=software", "-N", "-o", bench.out, tiny["x86_64"].program]
    outcome = bench.run(words, launcher=["prlimit", "--fsize=1000"])
    assert outcome.status == 125 and "File too large" in outcome.stderr


def test_no_room_for_the_copy_of_a_pipe(bench, tiny):
    outcome = bench.run(bench.words("pack", "-"), input=tiny["x86_64"].pipe,
                        launcher=["prlimit", "--fsize=100"])
    assert has_failed(outcome, "temporary file.*TMPDIR")


# Files that shrink


@pytest.mark.slow
@pytest.mark.parametrize("command", ["export --format lcov", "export --format perfetto", "pack",
                                     "inject --itrace=i9ibl", "stats --json"])
@pytest.mark.parametrize("victim", ["trace", "program"])
def test_a_file_that_shrinks_while_it_is_mapped(bench, scarcity, tiny, tmp_path, command, victim):
    """A cut within a page raises no signal: the rest of that page turns to zeros."""
    original = tiny["x86_64"]
    copy = Tiny(tmp_path / "root" / str(original.program)[1:], tmp_path / "perf.data", b"")
    copy.program.parent.mkdir(parents=True)
    shutil.copy(original.program, copy.program)
    shutil.copy(original.trace, copy.trace)
    words = [*bench.words(command, copy.trace), "--symfs", tmp_path / "root"]
    whole, requests = bench.survey(words, scarcity)
    moments = [*(number + 1 for number, request in enumerate(requests) if "mmap" in request[0]),
               *range(len(requests))[::-(len(requests) // 3)]]
    path, failures = getattr(copy, victim), 0
    data = path.read_bytes()
    within_a_page = data.index(b"\x02\x82" * 8) + 60 if victim == "trace" else PAGE + 40
    for size in 0, within_a_page:
        path.write_bytes(data[:size])
        cut_before_it_was_opened = bench.run(words)
        for number in moments:
            path.write_bytes(data)
            outcome = bench.run(words, LD_PRELOAD=scarcity, SCARCITY_FIRST=number,
                                SCARCITY_LAST=number, SCARCITY_CUT=path, SCARCITY_SIZE=size)
            if outcome not in (whole, cut_before_it_was_opened):
                assert has_failed(outcome, "truncated"), (number, size, outcome.stderr)
                failures += 1
    assert failures
