"""Snapshot folders: their .ini files, their buffers, and what is said when they are wrong."""

import json
import re
from collections import Counter

import pytest

from conftest import BUILD, Program
from support.coresight import (BASE, CODE, FRAME_SYNC, LOOP_SIZE, TURN, edit, frames, interleaved,
                               turns, write_snapshot)
from support.lister import run_lister

TRACE = interleaved({0x10: turns(0, 50), 0x11: turns(1, 70)})
WHOLE = {"ETM_0": 50, "ETM_1": 70}


@pytest.fixture
def folder(tmp_path):
    return write_snapshot(tmp_path / "snapshot", TRACE)


@pytest.fixture
def stats(auxtrace):
    """The turns of each source, the causes of the gaps, and stderr."""
    def count(*options):
        result = auxtrace("stats", "--json", "-i", *options)
        found = json.loads(result.stdout)
        assert all(row["tid"] is None for row in found["threads"])
        return ({row["source"]: row["instructions"] / TURN for row in found["threads"]
                 if row["instructions"]}, [gap["cause"] for gap in found["gaps"]], result.stderr)
    return count


def test_each_source_counts_as_a_thread(stats, folder):
    assert stats(folder) == stats(folder / "snapshot.ini") == (WHOLE, [], "")
    assert stats(folder, "--cpu", 1)[0] == {"ETM_1": 70}


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


@pytest.mark.parametrize("save", [
    pytest.param(lambda text: text.replace("\n", "\r\n"), id="crlf"),
    pytest.param(lambda text: text.replace("\n", "\r"), id="cr"),
    pytest.param(lambda text: "\ufeff" + text, id="bom"),
    pytest.param(str.upper, id="upper"),
    pytest.param(str.lower, id="lower"),
    pytest.param(str.rstrip, id="unended"),
    pytest.param(lambda text: text.replace("=", " = ").replace("[", "[ ").replace("]", " ]"),
                 id="spaces"),
    pytest.param(each_line(lambda line: f"\t  {line}  "), id="indented"),
    pytest.param(each_line(lambda line: f"{line},"), id="commas"),
    pytest.param(each_line(lambda line: f"{line} ; why\n\n# {'long ' * 99}"), id="comments"),
    pytest.param(each_line(lambda line: f"{line}, # why"), id="remarks"),
    pytest.param(lambda text: f"{text}Description = {'long ' * 99}", id="description"),
    pytest.param(lambda text: text.replace("=ETM4", "=ETM v4"), id="type"),
    pytest.param(lambda text: re.sub("=(.*)", r'="\1"', text), id="quotes"),
    pytest.param(lambda text: text.replace("file=", "file=.\\"), id="backslashes"),
])
def test_ini_files_as_people_save_them(stats, folder, save):
    for path in folder.glob("*.ini"):
        path.write_bytes(save(path.read_text()).encode())
    counts, gaps, messages = stats(folder)
    assert ({name.upper(): count for name, count in counts.items()}, gaps, messages) == (
        WHOLE, [], "")


@pytest.mark.parametrize("file, old, new, complaint", [
    ("etm0.ini", "TRCCONFIGR", "TRCOTHER", "etm0.ini in .* lacks TRCCONFIGR="),
    ("etm0.ini", "=0x10\n", "=0x7d\n", "etm0.ini in .* gives no trace id"),
    ("etm0.ini", "=0x10\n", "=0x11\n", "both ETM_0 and ETM_1 .* same trace id"),
    ("etm0.ini", "=0x10\n", "=010\n", 'line 7: TRCTRACEIDR is "010"'),
    ("etm0.ini", "[regs]", "regs", "etm0.ini in .*, line 5"),
    ("cpu0.ini", "address=", "adress=", r"lacks address= in its \[dump\]"),
    ("cpu0.ini", "code.bin", "x" * 200, "line 6: it is longer"),
    ("trace.ini", "=coresight", "=source_data", "no frames to tell them apart"),
    ("trace.ini", "=coresight", "=other", 'the format "other"'),
    ("trace.ini", "=buffer0", "=buffer0, buffer1", r"\[buffer1\]"),
    ("trace.ini", "trace.bin", "gone.bin", "cannot open gone.bin"),
    ("cpu1.ini", "=cpu_1", "=CPU_0", "two devices that are named (cpu|CPU)_0"),
    ("snapshot.ini", "cpu1.ini", "gone.ini", "cannot open gone.ini"),
    ("snapshot.ini", "cpu1.ini", "", "line 8: core1= names no file"),
    ("trace.ini", "name=ETR", "name=ETF", "line 8: .* no buffer is named ETR"),
    ("snapshot.ini", "device_list", "devices", r"\[device_list\]"),
])
def test_a_mistake_is_named(auxtrace, folder, file, old, new, complaint):
    edit(folder / file, old, new)
    result = auxtrace("stats", "-i", folder, check=False)
    assert result.returncode == 1
    assert re.search(complaint, result.stderr)


def test_a_name_that_matches_nothing_is_named(stats, folder):
    edit(folder / "trace.ini", "ETM_1=ETR", "ETM1=ETR")
    counts, gaps, messages = stats(folder)
    assert (counts, gaps) == ({"ETM_0": 50}, ["unknown source"])
    assert "line 9: no device is named ETM1" in messages


def test_a_source_with_no_core_is_named(stats, folder):
    edit(folder / "trace.ini", "cpu_1=", "cpu1=")
    assert "gives ETM_1 no core in a [core_trace_sources] section" in stats(folder)[2]


def test_utf16_is_named(auxtrace, folder):
    (folder / "trace.ini").write_text((folder / "trace.ini").read_text(), encoding="utf-16")
    assert "save it as UTF-8" in auxtrace("stats", "-i", folder, check=False).stderr


@pytest.mark.parametrize("name", ["../code.bin", "..\\code.bin", "link.bin", "{}/code.bin"])
def test_names_stay_inside_the_folder(auxtrace, folder, tmp_path, name):
    (tmp_path / "code.bin").write_bytes(CODE)
    (folder / "link.bin").symlink_to(tmp_path / "code.bin")
    edit(folder / "cpu0.ini", "code.bin", name.format(tmp_path))
    result = auxtrace("stats", "-i", folder, check=False)
    assert result.returncode == 1
    assert "outside its folder" in result.stderr


def test_each_core_has_its_own_memory(stats, folder):
    """The second core has its loops a word later, in a file that starts as ELF does."""
    (folder / "other.bin").write_bytes(b"\x7fELF" + CODE[-4:] + CODE)
    edit(folder / "cpu1.ini", "file=code.bin", "offset=4\nfile=other.bin")
    assert stats(folder) == ({"ETM_0": 50, "ETM_1": (70 * TURN + 1) / TURN}, [], "")


def test_the_last_of_two_dumps_at_an_address_counts(stats, folder):
    (folder / "zeros.bin").write_bytes(bytes(2 * len(CODE)))
    edit(folder / "cpu0.ini", "[dump]", f"[dump0]\nfile=zeros.bin\naddress={BASE}\n[dump1]")
    assert stats(folder) == (WHOLE, [], "")


def test_an_image_covers_the_dumps(auxtrace, folder, tmp_path):
    (tmp_path / "image.bin").write_bytes(CODE[:LOOP_SIZE])
    script = auxtrace("script", "-i", folder, "--image", f"{tmp_path}/image.bin@{BASE}",
                      "--itrace=i1i", "-F", "ip,dso").stdout
    assert Counter(re.findall(r"\w+\.bin", script)) == {"image.bin": 50 * TURN,
                                                        "code.bin": 70 * TURN}


def test_a_missing_dump_is_named_and_an_image_supplies_it(stats, folder, tmp_path):
    (folder / "code.bin").rename(tmp_path / "code.bin")
    counts, gaps, messages = stats(folder)
    assert (counts, gaps) == ({}, ["missing code"] * 2)
    assert "cannot read the code of code.bin" in messages
    assert stats(folder, "--image", f"{tmp_path}/code.bin@{BASE}")[:2] == (WHOLE, [])


@pytest.mark.parametrize("cut", [32, 37])
def test_every_buffer_is_read_and_one_may_be_in_several_files(stats, folder, cut):
    trace = frames([(0x10, turns(0, 500))])
    (folder / "a.bin").write_bytes(trace[:cut])
    (folder / "b.bin").write_bytes(trace[cut:])
    (folder / "plain.bin").write_bytes(turns(1, 7))
    edit(folder / "trace.ini", "buffer0\n", "buffer0, second\n"
         "[second]\nname=TRBE\nfile=plain.bin\nformat=source_data\n")
    edit(folder / "trace.ini", "trace.bin", "a.bin, b.bin")
    edit(folder / "trace.ini", "ETM_1=ETR", "ETM_1=TRBE")
    assert stats(folder) == ({"ETM_0": 500, "ETM_1": 7}, [], "")


def test_a_capture_of_a_port(stats, folder):
    (folder / "trace.bin").write_bytes(b"\1\2\3" + FRAME_SYNC + TRACE)
    assert stats(folder) == (WHOLE, [], "")


def test_a_source_with_no_flow_is_named_and_skipped(stats, folder):
    (folder / "etm1.ini").write_text(
        "[device]\nname=ETM_1\nclass=trace_source\ntype=STM\n[regs]\nSTMTCSR=0x00910005\n")
    counts, gaps, messages = stats(folder)
    assert (counts, gaps) == ({"ETM_0": 50}, [])
    assert "from ETM_1 (STM): it carries no program flow" in messages


@pytest.mark.parametrize("trace_id, trace, cause, message", [
    (0x22, turns(1, 70), "unknown source", "trace id 0x22 of ETR"),
    (0x11, b"\xf7" * 70, "no sync point", "(no sync point) in ETM_1, CPU 1"),
])
def test_a_source_that_cannot_be_decoded_is_a_gap(stats, auxtrace, folder, trace_id, trace, cause,
                                                  message):
    (folder / "trace.bin").write_bytes(interleaved({0x10: turns(0, 50), trace_id: trace}))
    counts, gaps, messages = stats(folder)
    assert (counts, gaps) == ({"ETM_0": 50}, [cause])
    assert message in messages
    assert auxtrace("stats", "-i", folder, "--strict", check=False).returncode == 3


def test_info_lists_the_sources(auxtrace, folder):
    info = auxtrace("info", "-i", folder).stdout
    assert f" {len(turns(1, 70))} bytes with id 0x11 from ETM_1: ETMv4.2\n" in info
    assert re.search("found .* code.bin", info)


def test_a_pack_stands_for_the_folder(auxtrace, folder, tmp_path):
    expected = auxtrace("script", "-i", folder, "--itrace=b").stdout
    auxtrace("pack", "-i", folder, "-o", tmp_path / "pack")
    folder.rename(tmp_path / "elsewhere")
    assert auxtrace("script", "-i", tmp_path / "pack", "--itrace=b").stdout == expected != ""


def test_perf_reads_what_inject_writes(auxtrace, perf, folder, tmp_path):
    auxtrace("inject", "-i", folder, "--itrace=i1ib", "-o", tmp_path / "out.data")
    lines = perf("script", "-i", tmp_path / "out.data", "-F", "cpu,event").stdout.splitlines()
    assert Counter(line.split()[0] for line in lines if "instructions" in line) == {
        "[000]": 50 * TURN, "[001]": 70 * TURN}


def test_the_library_opens_a_folder(folder, tmp_path):
    session = Program(BUILD / "tests/api/api_session", tmp_path)
    rows = [line.split("\t") for line in
            session("count,packets,contents", folder).stdout.splitlines()]
    assert [row[1] for row in rows if row[0] == "totals"] == [str(120 * TURN)]
    assert [row[1] for row in rows if row[-1] == "ASYNC"] == ["0", "1"]
    assert ["trace", "Arm CoreSight: 2 sources, no clock"] in rows


@pytest.mark.parametrize("name, options", [
    ("juno_r1_1", []), ("juno-ret-stck", []), ("a55-test-tpiu", ["-dstream_format"])])
def test_opencsd_finds_the_same_bytes_in_the_frames(auxtrace, corpus, name, options):
    folder = corpus / "coresight" / name
    theirs = {}
    for trace_id, data in re.findall(r"ID_DATA\[(0x[0-6]\w)\]; ([0-9a-f ]*)",
                                     run_lister(folder, "-o_raw_unpacked", *options)):
        theirs.setdefault(trace_id, bytearray()).extend(bytes.fromhex(data))
    theirs.pop("0x00", None)
    ids = {source: trace_id for trace_id, source in
           re.findall(r"id (\w+) from (\w+): ETM", auxtrace("info", "-i", folder).stdout)}
    listings = auxtrace("dump", "-i", folder).stdout.split("source ")[1:]
    assert len(listings) == len(theirs)
    for listing in listings:
        source, size = re.match(r"(\w+): (\w+) bytes", listing).groups()
        trace = theirs[ids[source]]
        assert int(size, 16) == len(trace)
        for offset, shown in re.findall(r"^\.  (\w+): (.{48})", listing, re.M):
            assert trace.startswith(bytes.fromhex(shown), int(offset, 16))
