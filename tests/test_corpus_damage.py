"""Input that is cut, damaged, foreign or without its binaries, and output that nobody reads."""

import gzip
import json
import random
import re
import signal
import subprocess

import pytest

from conftest import TIMEOUT_SECONDS

PSB = b"\x02\x82" * 8
UNDEFINED_PACKET = b"\x02\xff"
DECODERS = ["stats", "script"]
READERS = ["info", "dump", *DECODERS]


class Ls:
    """ls.data, which has one buffer of eight segments, and its flow as perf decodes it."""

    def __init__(self, corpus, perf, scratch):
        self.path = corpus / "pt-model/ls.data"
        self.sysroot = corpus / "pt-model/sysroot"
        self.scratch = scratch
        self.data = self.path.read_bytes()
        self.instructions = json.loads(self.path.with_suffix(".data.json").read_text())[0][
            "instructions"]
        self.psb_offsets = [match.start() for match in re.finditer(PSB, self.data)]

        self.branches = []
        self.branches_before_psb = []
        self.proven_before_psb = []  # Up to the last of those that surely took a packet.
        proven = 0
        for line in perf("script", "-f", "-i", self.path, "--symfs", self.sysroot, "--itrace=bp",
                         "-F", "event,flags,ip,addr").stdout.splitlines():
            event, flag, *rest = line.split()
            if event == "psb:":
                self.branches_before_psb.append(len(self.branches))
                self.proven_before_psb.append(proven)
            elif event == "branches:u:":
                self.branches.append(" ".join(rest[-3:]))
                if flag in ("jcc", "return"):
                    proven = len(self.branches)
        assert len(self.psb_offsets) == len(self.branches_before_psb) == 8

    def options(self, data):
        """The options that read `data` in place of the file, until the next call."""
        (self.scratch / "perf.data").write_bytes(data)
        return ("-i", self.scratch / "perf.data", "--symfs", self.sysroot)

    def overwritten(self, segment, junk):
        middle = sum(self.psb_offsets[segment:segment + 2]) // 2
        return self.options(self.data[:middle] + junk + self.data[middle + len(junk):])

    def renamed(self, old, new):
        """This machine may hold the same binaries, so only a new path makes one go missing."""
        assert len(old) == len(new) and old.encode() in self.data
        return self.options(self.data.replace(old.encode(), new.encode()))


@pytest.fixture(scope="session")
def ls(corpus, perf, tmp_path_factory):
    return Ls(corpus, perf, tmp_path_factory.mktemp("ls"))


def branches(auxtrace, *options):
    result = auxtrace("script", *options, "--itrace=b", "-F", "ip,addr")
    return [" ".join(line.split()) for line in result.stdout.splitlines()], result.stderr


def stats(auxtrace, *options):
    result = auxtrace("stats", *options, "--json")
    return json.loads(result.stdout), result.stderr


def shared_start(ours, whole):
    """How many items the two lists begin with in common."""
    return next((i for i, (a, b) in enumerate(zip(ours, whole)) if a != b),
                min(len(ours), len(whole)))


@pytest.mark.parametrize("segment, offset", [(1, 0), (2, 7), (3, 19), (4, 5001), (7, 3000)])
def test_a_file_cut_in_its_trace_yields_all_that_is_whole(auxtrace, ls, segment, offset):
    flow, warning = branches(auxtrace, *ls.options(ls.data[:ls.psb_offsets[segment] + offset]))
    assert "truncated" in warning

    if flow[-1].endswith("=> 0"):  # The end of the trace may be marked.
        flow.pop()
    assert shared_start(flow, ls.branches) == len(flow)
    if offset > 1000:  # Well past the PSB+, part of the last segment is whole too.
        assert len(flow) > ls.branches_before_psb[segment]
    assert len(flow) >= ls.proven_before_psb[segment]


def test_a_file_cut_after_its_records_yields_everything(auxtrace, ls):
    totals, warning = stats(auxtrace, *ls.options(ls.data[:-1000]))
    assert (totals["instructions"], totals["errors"]) == (ls.instructions, 0)
    assert "truncated" in warning


@pytest.mark.parametrize("command", READERS)
def test_a_file_cut_anywhere_is_reported(auxtrace, ls, command):
    first_psb = ls.psb_offsets[0]
    for size in [12, 100, 300, 600, 1000, first_psb - 20, first_psb, first_psb + 9, first_psb + 50]:
        result = auxtrace(command, *ls.options(ls.data[:size]), check=False)
        assert result.returncode in (0, 1), size
        assert "truncated" in result.stderr, size


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("content, cause, cure", [
    pytest.param(b"", "is empty", "record", id="empty"),
    pytest.param(b"Some notes on a slow request.\n" * 9, "not a perf.data", "perf record",
                 id="text"),
    pytest.param(gzip.compress(b"PERFILE2" * 99, mtime=0), "not a perf.data", "unpack", id="gzip"),
    pytest.param(PSB + bytes(200), "not a perf.data", "--raw pt", id="bare"),
])
def test_a_file_that_is_not_perf_data(auxtrace, tmp_path, command, content, cause, cure):
    (tmp_path / "input").write_bytes(content)
    result = auxtrace(command, "-i", tmp_path / "input", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    for words in (str(tmp_path / "input"), cause, cure):
        assert words in result.stderr


@pytest.mark.parametrize("command, status, lines", [("stats", 1, 0), ("script --itrace=b", 0, 7)])
def test_a_file_without_aux_data(auxtrace, corpus, command, status, lines):
    """`script` still prints the file's own samples."""
    path = corpus / "perf-data/linux-perf-data/sleep.data"
    result = auxtrace(*command.split(), "-i", path, check=False)
    assert (result.returncode, len(result.stdout.splitlines())) == (status, lines)
    assert re.search(r"\bno (AUX|hardware trace)", result.stderr)
    assert "-e intel_pt" in result.stderr


@pytest.mark.parametrize("command", DECODERS)
def test_a_missing_binary_is_named_once_with_its_cure(auxtrace, ls, command):
    options = ls.renamed("/usr/bin/ls", "/absent/lss")
    messages = [line for line in auxtrace(command, *options).stderr.splitlines()
                if "/absent/lss" in line]
    assert len(messages) == 1
    assert "--symfs" in messages[0]
    assert auxtrace(command, *options, "--strict", check=False).returncode == 3


def test_decoding_goes_on_past_a_missing_binary(auxtrace, ls):
    options = ls.renamed("libselinux", "libmissing")
    totals, _ = stats(auxtrace, *options)
    assert totals["errors"] > len(totals["gaps"]) == 1000  # Only the first thousand are listed.
    assert {gap["tid"] for gap in totals["gaps"]} == {4100}
    assert 0 < totals["instructions"] < ls.instructions

    flow, _ = branches(auxtrace, *options)
    after_the_last_gap = ls.branches[ls.branches_before_psb[6]:ls.branches_before_psb[7]]
    assert "\n".join(after_the_last_gap) in "\n".join(flow)


def test_without_any_binary_nothing_is_counted(auxtrace, ls):
    totals, message = stats(auxtrace, *ls.renamed("/usr/", "/not/"))
    assert totals["instructions"] == 0
    assert totals["errors"] > 0
    assert "/not/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2" in message
    assert "--symfs" in message


def test_a_binary_with_another_build_id_is_never_decoded(auxtrace, ls):
    missing, _ = stats(auxtrace, *ls.renamed("/usr/bin/ls", "/absent/lss"))
    mismatched, message = stats(auxtrace, *ls.renamed("/usr/bin/ls", "/usr/bin/xz"))
    assert "/usr/bin/xz" in message and "build id" in message
    assert mismatched["threads"] == missing["threads"]
    assert mismatched["errors"] == missing["errors"] > 0


@pytest.mark.parametrize("jobs", [1, pytest.param(7, marks=pytest.mark.threaded)])
@pytest.mark.parametrize("segment, junk", [
    pytest.param(0, UNDEFINED_PACKET * 16, id="first-undefined"),
    pytest.param(3, UNDEFINED_PACKET * 16, id="undefined"),
    pytest.param(4, bytes(500), id="zeros"),
    pytest.param(5, random.Random(1).randbytes(4000), id="random"),
])
def test_a_damaged_stream_costs_one_segment(auxtrace, ls, segment, junk, jobs):
    flow, warning = branches(auxtrace, *ls.overwritten(segment, junk), f"-j{jobs}")
    assert warning
    before, after = ls.branches_before_psb[segment], ls.branches_before_psb[segment + 1]
    assert shared_start(flow, ls.branches) > before
    assert shared_start(flow[::-1], ls.branches[::-1]) >= len(ls.branches) - after


def test_a_gap_is_reported_with_its_thread_and_time(auxtrace, ls):
    options = ls.overwritten(3, UNDEFINED_PACKET * 16)
    totals, _ = stats(auxtrace, *options)
    assert totals["errors"] == len(totals["gaps"]) == 1
    gap = totals["gaps"][0]
    assert gap.keys() >= {"tid", "cpu", "time_ns", "ip", "cause"}
    assert (gap["tid"], gap["cpu"]) == (4100, 0)
    assert 10_000_000_000_000 < gap["time_ns"] < 10_000_001_000_608  # The run of ls, by perf.
    assert gap["cause"]

    lines = auxtrace("script", *options, "--itrace=e").stdout.splitlines()
    assert len(lines) == 1
    assert re.match(r" instruction trace error type 1 time 10000\.\d+ cpu 0 pid 4100 tid 4100 ip ",
                    lines[0])


@pytest.mark.parametrize("command", DECODERS)
def test_strict_changes_only_the_exit_status(auxtrace, ls, command):
    assert auxtrace(command, *ls.options(ls.data), "--strict").stderr == ""
    options = ls.overwritten(3, UNDEFINED_PACKET * 16)
    strict = auxtrace(command, *options, "--strict", check=False)
    assert strict.returncode == 3
    assert strict.stdout.splitlines() == auxtrace(command, *options).stdout.splitlines()


@pytest.mark.threaded
@pytest.mark.parametrize("sigpipe_ignored", [False, True])
@pytest.mark.parametrize("command", ["script --itrace=i1i -j2", "dump"])
def test_a_closed_pipe_ends_the_work_quietly(auxtrace, model, command, sigpipe_ignored):
    # Python ignores SIGPIPE, as do service managers, and a child inherits that unless restored.
    with subprocess.Popen(auxtrace.command(*command.split(), *model("cc1")), env=auxtrace.env,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          restore_signals=not sigpipe_ignored) as child:
        try:
            assert child.stdout.readline()
            child.stdout.close()
            _, stderr = child.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            child.kill()
    assert stderr == b""
    assert child.returncode in (0, -signal.SIGPIPE, 128 + signal.SIGPIPE)
