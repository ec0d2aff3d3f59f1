"""`info` and `dump` on files from real machines, whose binaries we do not have."""

import re
from collections import Counter

import pytest

HARDWARE = "perf-data/quipper/perf.data.intel_pt-4.14"
PACKET = re.compile(r"^\.  ([0-9a-f]{8}):  ((?:[0-9a-f]{2} )+) *([A-Z][\w.]*)", re.MULTILINE)


def packets(dump):
    """The offset, bytes and name of each packet. perf prints padding with the packet before it."""
    return [(offset, bytes.fromhex(data).rstrip(b"\0"), name)
            for offset, data, name in PACKET.findall(dump) if name != "PAD"]


def test_dump_gives_the_known_packet_counts(auxtrace, corpus):
    dump = auxtrace("dump", "-i", corpus / HARDWARE).stdout
    counts = Counter(name for _, _, name in packets(dump))
    known = {"PSB": 10, "TIP": 12_039, "FUP": 149, "PIP": 441, "MTC": 2_802, "TNT": 69_516}
    assert {name: counts[name] for name in known} == known


def test_dump_finds_the_packets_that_perf_finds(auxtrace, perf, corpus):
    ours = packets(auxtrace("dump", "-i", corpus / HARDWARE).stdout)
    perfs = packets(perf("report", "-f", "-D", "-i", corpus / HARDWARE).stdout)
    for our_packet, perfs_packet in zip(ours, perfs):
        assert our_packet == perfs_packet
    assert len(ours) == len(perfs) > 80_000


@pytest.mark.parametrize("command", ["info", "dump"])
@pytest.mark.parametrize("folder", ["linux-perf-data", "memgaze", "quipper", "simpleperf"])
def test_every_file_is_read_without_binaries(auxtrace, corpus, tmp_path, folder, command):
    files = sorted((corpus / "perf-data" / folder).glob("*.data*"))
    assert files
    failures = {}
    for file in files:
        result = auxtrace(command, "-i", file, "--symfs", tmp_path, check=False)
        if result.returncode != 0 or not result.stdout:
            failures[file.name] = (result.returncode, result.stderr)
    assert failures == {}


def test_info_names_the_binaries_that_a_trace_needs(auxtrace, perf, corpus, tmp_path):
    trace = corpus / "pt-model/ls.data"
    info = auxtrace("info", "-i", trace, "--symfs", tmp_path).stdout
    needed = perf("buildid-list", "-f", "-i", trace).stdout.split()
    assert "/usr/bin/ls" in needed
    assert [word for word in needed if word not in info] == []
