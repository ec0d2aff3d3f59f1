"""ETMv3 and PTM snapshots, against trc_pkt_lister's decode of each whole source."""

import json
import random
import re
import shutil
import subprocess
from collections import defaultdict
from functools import cache

import pytest

from support.flow import assert_same
from support.lister import elements, read_range, run_lister

# The trace id of CPU 0. Each further CPU has the next.
FIRST_IDS = {"trace_cov_a15": 2, "tc2-ptm-rstk-t32": 2, "TC2": 0x10, "Snowball": 0x10}
DEBUG_HALT = "excep num (0x01)"


@cache
def listing(folder):
    return run_lister(folder, "-decode")


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.slow] * name.startswith("tc2"))
                        for name in FIRST_IDS])
def snapshot(request, corpus):
    return corpus / "coresight" / request.param


def by_cpu(snapshot, kinds):
    """The lister's elements of some kinds."""
    found = {source - FIRST_IDS[snapshot.name]: [each for each in items if each[0] in kinds]
             for source, items in elements(listing(snapshot)).items()}
    return {cpu: items for cpu, items in found.items() if items}


def script(auxtrace, snapshot, itrace, fields):
    output = auxtrace("script", "-i", snapshot, f"--itrace={itrace}", "-F", f"cpu,{fields}").stdout
    lines = defaultdict(list)
    for cpu, rest in re.findall(r"^\[(\d+)\] +(.*)", output, re.M):
        lines[int(cpu)].append(rest)
    return lines


def test_instructions(auxtrace, snapshot):
    ours = script(auxtrace, snapshot, "i1i", "ip,insnlen")
    theirs = by_cpu(snapshot, ["INSTR_RANGE"])
    assert ours.keys() == theirs.keys()
    for cpu, items in theirs.items():
        ranges = [read_range(text) for _, text in items]
        spans = [(int(ip, 16), int(ip, 16) + int(size))
                 for ip, _, size in map(str.split, ours[cpu])]
        found, at = [], 0
        for each in ranges:
            found.append((spans[at][0], *spans[at + each.instructions - 1]))
            at += each.instructions
        assert_same(found, [(each.start, each.last, each.end) for each in ranges])
        assert at == len(spans)


def test_branches_and_exceptions(auxtrace, snapshot):
    ours = script(auxtrace, snapshot, "b", "flags,ip")
    for cpu, items in by_cpu(snapshot, ["INSTR_RANGE", "EXCEPTION"]).items():
        expected = []
        for kind, text in items:
            if kind == "EXCEPTION":
                expected.append("halt" if DEBUG_HALT in text else "exception")
            elif (each := read_range(text)).taken:
                expected.append((each.last, "b+link" in each.kind))
        found = []
        for flags, ip in (" ".join(line.split()).rsplit(" ", 1) for line in ours[cpu]):
            if flags in ("tr end async", "hw int", "syscall"):
                found.append("halt" if "end" in flags else "exception")
            elif flags not in ("tr strt", "tr end"):
                found.append((int(ip, 16), flags.endswith("call")))
        assert_same(found, expected)


def test_each_gap_is_code_that_the_lister_lacks(auxtrace, snapshot):
    stats = json.loads(auxtrace("stats", "--json", "-i", snapshot).stdout)
    assert sorted((gap["cpu"], gap["ip"], gap["cause"]) for gap in stats["gaps"]) == sorted(
        (cpu, text.split()[0], "missing code")
        for cpu, items in by_cpu(snapshot, ["ADDR_NACC"]).items() for _, text in items)


def test_packets(auxtrace, snapshot):
    """But for timestamps, which we print whole and in binary, and addresses before an I-sync."""
    def plain(packets):
        first = next((i for i, (_, text) in enumerate(packets) if re.match("I_?SYNC", text)), 0)
        packets[:first] = [(data, text.split("Addr=")[0]) for data, text in packets[:first]]
        return [(bytes.fromhex(data.replace("0x", "")), text.rstrip("; "))
                for data, text in packets if not re.search("NOTSYNC|TIMESTAMP", text)]

    theirs = defaultdict(list)
    for source, *packet in re.findall(r"ID:(\w+); \[(.*?)\];\t(.*)", listing(snapshot)):
        theirs[int(source, 16)].append(packet)
    sources = re.split(r"^source .*", auxtrace("dump", "-i", snapshot).stdout, flags=re.M)
    ours = [plain(re.findall(r"^\.  \w+: ((?: \w\w)+) +(.*)", text, re.M)) for text in sources]
    expected = [plain(packets) for source, packets in sorted(theirs.items()) if source < 0x20]
    assert_same(sum(ours, []), sum(expected, []))


def test_gray_coded_timestamps_never_go_back(auxtrace, corpus):
    output = auxtrace("dump", "-i", corpus / "coresight/Snowball").stdout
    sources = [[int(ticks, 16) for ticks in re.findall(r"TIMESTAMP : (\w+)", text)]
               for text in output.split("source ")[1:]]
    assert [len(ticks) > 5 and ticks == sorted(ticks) for ticks in sources] == [True, True]


@pytest.mark.threaded
def test_workers_agree(auxtrace, corpus):
    one, four = (auxtrace("script", "-i", corpus / "coresight/TC2", "--itrace=be", f"-j{jobs}")
                 for jobs in (1, 4))
    assert one.stdout == four.stdout != ""


@pytest.mark.parametrize("name, file", [("tc2-ptm-rstk-t32", "PTM_0_2.bin"),
                                        ("TC2", "cstrace.bin")])
def test_damage_is_a_gap(auxtrace, corpus, tmp_path, name, file):
    folder = shutil.copytree(corpus / "coresight" / name, tmp_path / name,
                             copy_function=shutil.copyfile)
    trace = bytearray((folder / file).read_bytes())
    chance = random.Random(1)
    for _ in range(100):
        trace[chance.randrange(len(trace))] = chance.getrandbits(8)
    (folder / file).write_bytes(trace)
    stats = json.loads(auxtrace("stats", "--json", "-i", folder).stdout)
    assert stats["instructions"] and {gap["cause"] for gap in stats["gaps"]} - {"missing code"}
    assert auxtrace("script", "-i", folder, "--itrace=i1ibe", "-F", "+disasm").stdout
    assert auxtrace("dump", "-i", folder).stdout


def test_thumbee_is_not_followed(auxtrace, tmp_path):
    """OpenCSD would take the instruction set from memory that it never set. Zeros there say A32."""
    (tmp_path / "code").write_bytes(bytes(256))
    a_sync, i_sync_in_thumbee, atoms = "000000000080", "080401100000", "8c8c8c8c"
    (tmp_path / "trace").write_bytes(bytes.fromhex(a_sync + i_sync_in_thumbee + atoms))
    auxtrace.env["MALLOC_PERTURB_"] = "255"
    stats = json.loads(auxtrace("stats", "--json", "--raw", "etm", "-i", tmp_path / "trace",
                                "--image", f"{tmp_path}/code@0x1000",
                                "--registers", "ETMIDR=0x410cf250").stdout)
    assert (stats["instructions"], [gap["cause"] for gap in stats["gaps"]]) == (
        0, ["bad instruction"])


def test_data_trace_is_named(auxtrace, corpus, tmp_path):
    folder = shutil.copytree(corpus / "coresight/TC2", tmp_path / "TC2",
                             copy_function=shutil.copyfile)
    device = folder / "device_5.ini"
    device.write_text(device.read_text().replace("0x10001860", "0x1000186c"))
    result = auxtrace("stats", "--json", "-i", folder)
    assert re.search("ETM_0.*data trace", result.stderr)
    assert json.loads(result.stdout)["instructions"] == 26171 - 7205


def test_no_start_pays_for_the_arm_libraries(build):
    needed = subprocess.check_output(["readelf", "--dynamic", build / "auxtrace"], text=True)
    assert "libelf" in needed and not re.search("opencsd|capstone", needed)
