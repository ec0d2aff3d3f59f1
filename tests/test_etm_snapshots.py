"""Every ETMv4 and ETE snapshot of the corpus, against OpenCSD's trc_pkt_lister, source by source.

Where the two differ, a function below states the rule of the Arm manual that decides it, and
applies that to OpenCSD's input or to its listing. What is left must be the same.
"""

import array
import configparser
import difflib
import json
import re
import shutil
from collections import defaultdict

import pytest

from support.flow import assert_same
from support.lister import read_range, run_lister

pytestmark = pytest.mark.slow

SNAPSHOTS = """001-ack_test a55-test-tpiu a57_single_step bugfix-exact-match ete-bc-instr
    ete-ite-instr ete-wfet ete_ip ete_spec_1 ete_spec_2 feat_cmpbr init-short-addr juno-ret-stck
    juno_r1_1 maxspec0_commopt1 pauth_lr pauth_lr_Rm q_elem rme_test s_9001 src_addr ss_ib_el1ns
    texit-poe2 tme_simple tme_tcancel tme_test trace_file_cid_vmid ts_bit64_set ts_marker""".split()
# The lister takes 20 seconds to print all of this one, so its start and its total have to do.
LONG, LONG_PREFIX, LONG_TOTAL = "bugfix-exact-match", 12 << 10, 7_581_461
# The causes of our gaps. No other snapshot has any.
GAPS = {
    "a55-test-tpiu": {"missing code", "bad packet"},  # No image, and the probe dropped bytes.
    "init-short-addr": {"missing code"},
    "juno-ret-stck": {"missing code"},
    "juno_r1_1": {"missing code", "mismatch"},  # Its image is not the code that ran.
    "ete_ip": {"mismatch"},
    "ete_spec_2": {"mismatch"},
    "q_elem": {"untraced path", "mismatch"},
}
LINE = re.compile(r"^Idx:(\d+); ID:(\w+);(?: \[.*?\];\t| OCSD_GEN_TRC_ELEM_)(\w+)(.*)",
                  re.MULTILINE)


def read_ini(path):
    ini = configparser.ConfigParser(delimiters="=", strict=False)
    ini.optionxform = lambda key: key.partition("(")[0]
    ini.read(path)
    return ini


def buffers_of(trace):
    return [trace[name] for name in trace["trace_buffers"]["buffers"].replace(",", " ").split()]


def older_equivalent(word):
    """Branches that are newer than OpenCSD 1.3.3, which takes them for plain instructions."""
    if word & 0x7e000000 == 0x74000000:  # CB<cc>, CBB<cc>, CBH<cc>: conditional, like CBZ.
        offset = (word >> 5 & 0xff) - (word >> 5 & 0x100)
        return 0x34000000 | (offset & 0x7ffff) << 5
    if word & 0xffc0001f == 0x5500001f or word & 0xfffffbe0 == 0xd65f0be0:
        return 0xd65f03c0  # RETAASPPC and RETAASPPCR: indirect, like RET.
    if word & 0xfffffbff == 0xd6ff03e0:
        return 0xd69f03e0  # TEXIT: indirect, like ERET.
    return word


def replace_newer_branches(folder):
    for image in folder.glob("bindir*/*"):
        code = image.read_bytes()
        words = array.array("I", code + bytes(-len(code) % 4))
        changes = {word: older_equivalent(word) for word in set(words)}
        image.write_bytes(array.array("I", map(changes.get, words)).tobytes())


def blank_instrumentation(folder):
    """ETE 1.3 gives header 0x09 to a packet of ten bytes, which leaves the flow alone."""
    for buffer in buffers_of(read_ini(folder / "trace.ini")):
        while found := re.search(r"Idx:(\d+); ID:\w+; \[0x09 \]",
                                 run_lister(folder, "-src_name", buffer["name"], "-decode")):
            with open(folder / buffer["file"], "r+b") as file:
                file.seek(int(found[1]))
                file.write(b"\x70" * 10)


FOR_OPENCSD = {"ete-ite-instr": blank_instrumentation, "feat_cmpbr": replace_newer_branches,
               "pauth_lr": replace_newer_branches, "pauth_lr_Rm": replace_newer_branches,
               "texit-poe2": replace_newer_branches}


def follows_no_address(kind, last):
    """An indirect branch and an exception are each followed by the address that they lead to.

    Where that is missing, OpenCSD starts from the instruction after them: in ete_ip it then runs
    9,131 instructions up to an exception, and in ete_spec_2 it gives an atom to a branch after an
    SVC. We report a gap.
    """
    return last == "EXCEPTION" or (last == "indirect" and "---" in kind)


def passes_its_end(found, exceptions):
    """The instructions before an exception end at its preferred return address.

    In q_elem that lies before their start, and OpenCSD runs on to the end of the image.
    """
    return "---" in found.kind and found.end not in exceptions


def oracle_flow(lines):
    """The addresses of the instructions, and each exception as its preferred return address."""
    exceptions = {int(text.split(":")[1].split(";")[0], 16)
                  for _, kind, text in lines if kind == "EXCEPTION"}
    addresses = [index for index, kind, _ in lines if kind.startswith("I_ADDR")]
    flow, last, last_index = [], None, 0
    for index, kind, text in lines:
        if kind == "EXCEPTION":
            flow.append(f"exception {int(text.split(':')[1].split(';')[0], 16):x}")
            # The exception's own address is the first that follows it.
            last, last_index = kind, next(at for at in addresses if at > index)
        elif kind == "INSTR_RANGE":
            found = read_range(text)
            if passes_its_end(found, exceptions) or (
                    follows_no_address(found.kind, last)
                    and not any(last_index < at <= index for at in addresses)):
                continue
            flow += map("{:x}".format, range(found.start, found.end, 4))
            last, last_index = found.taken and "iBR" in found.kind and "indirect", index
    return flow


def oracle_packets(lines):
    """Atoms, addresses, contexts, exceptions and times. A bad packet hides all up to an A-sync."""
    facts, synced = [], False
    for _, kind, text in lines:
        synced = kind == "I_ASYNC" or synced and not kind.startswith(("I_BAD", "I_RESERVED"))
        if not synced or not kind.startswith("I_"):
            continue
        if kind.startswith("I_ATOM"):
            facts.append(text.split()[-1])
        facts += [f"address {int(value, 16):x}" for value in re.findall(r"Addr=(\w+)", text)]
        for width, level, state in re.findall(r"AArch(\d+), ?EL(\d), (\w+)", text):
            state = {"S": "secure", "NS": "non-secure"}[state]
            facts.append(f"EL{level} {state} AArch{width}")
        for ours, theirs in ("vmid", "VMID="), ("id", "CID="), ("time", "Updated val = "):
            facts += [f"{ours} {int(value, 16):x}" for value in re.findall(theirs + r"(\w+)", text)]
        if kind.startswith("I_CCNT"):
            facts.append(f"cycles {int(text.split('Count=')[1].split(';')[0], 16)}")
    return facts


def our_packets(dump):
    sources = {}
    # The lister's packets do not show NSE, which makes Realm of Non-secure, and Root of Secure.
    for line in dump.replace("realm", "non-secure").replace("root", "secure").splitlines():
        if title := re.match(r"source (\S+):", line):
            facts = sources.setdefault(title[1], [])
        elif line.startswith(".  "):
            name, _, text = line[61:].strip().partition(" ")
            if name == "ATOM":
                facts.append(text)
            elif name == "TIMESTAMP":
                facts.append(f"time {int(text.split()[0], 16):x}")
            elif name == "CYCLE_COUNT":
                facts.append(f"cycles {text.split()[0].replace('unknown', '0')}")
            elif name in ("ADDRESS", "CONTEXT", "EXCEPTION", "SOURCE_ADDRESS", "Q"):
                facts += [f"address {value}" for value in re.findall(r"(?<!id )0x(\w+)", text)]
                facts += re.findall(r"EL\d \S+ AArch\d+", text)
                facts += [f"{field} {int(value, 16):x}"
                          for field, value in re.findall(r"\b(vmid|id) (\w+)", text)]
    return sources


def our_flows(script):
    """By CPU. A system call's sample is of the instruction before the preferred return address."""
    flows = defaultdict(list)
    for line in script.splitlines():
        cpu, event, *flags, ip = line.partition("=>")[0].split()
        if event == "instructions:":
            flows[int(cpu[1:-1])].append(ip)
        elif "syscall" in flags or "int" in flags:
            flows[int(cpu[1:-1])].append(f"exception {int(ip, 16) + 4 * ('syscall' in flags):x}")
    return flows


def oracle_sources(folder):
    """The name, the CPU and the listing's lines of each source that has a buffer."""
    trace = read_ini(folder / "trace.ini")
    devices = [read_ini(folder / file)
               for file in read_ini(folder / "snapshot.ini")["device_list"].values()]
    cores = [device["device"]["name"] for device in devices if device["device"]["class"] == "core"]
    core_of = {source: core for core, source in trace["core_trace_sources"].items()}
    units = [device for device in devices if device["device"]["type"].startswith(("ETM4", "ETE"))]
    options = ["-decode", *["-dstream_format"] * (folder.name == "a55-test-tpiu")]
    for buffer in buffers_of(trace):
        lines = None
        for unit in units:
            name, trace_id = unit["device"]["name"], int(unit["regs"]["TRCTRACEIDR"], 16)
            if trace["source_buffers"].get(name) != buffer["name"]:
                continue
            lines = lines or LINE.findall(run_lister(folder, "-src_name", buffer["name"], *options))
            yield name, cores.index(core_of[name]) if name in core_of else 0, [
                (int(index), kind, text) for index, source, kind, text in lines
                if buffer["format"] == "source_data" or int(source, 16) == trace_id]


def copy_of(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / folder.name, copy_function=shutil.copyfile)


def stats_of(auxtrace, folder):
    return json.loads(auxtrace("stats", "--json", "-i", folder).stdout)


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_snapshot(auxtrace, corpus, tmp_path, name):
    ours = theirs = corpus / "coresight" / name
    if name == LONG:
        ours = theirs = copy_of(ours, tmp_path)
        with open(ours / "cstrace.bin", "r+b") as trace:
            trace.truncate(LONG_PREFIX)
    elif name in FOR_OPENCSD:
        theirs = copy_of(ours, tmp_path)
        FOR_OPENCSD[name](theirs)

    stats = stats_of(auxtrace, ours)
    counts = {thread["source"]: thread["instructions"] for thread in stats["threads"]}
    packets = our_packets(auxtrace("dump", "-i", ours).stdout)
    expected = defaultdict(list)
    for source, cpu, lines in oracle_sources(theirs):
        assert_same(packets.pop(source, []), oracle_packets(lines))
        flow = oracle_flow(lines)
        expected[cpu] += flow
        assert counts.get(source, 0) == sum(" " not in step for step in flow), source
    assert expected and not any(packets.values())

    flows = our_flows(auxtrace("script", "-i", ours, "--itrace=i1ib", "-F",
                               "cpu,event,flags,ip").stdout)
    for cpu in {*expected, *flows}:
        assert_same(flows[cpu], expected[cpu])
    assert {gap["cause"] for gap in stats["gaps"]} == GAPS.get(name, set())


def test_no_snapshot_is_left_out(corpus):
    found = {ini.parent.name for ini in corpus.glob("coresight/*/*.ini")
             if re.search(r"^type *= *(ETM4|ETE)", ini.read_text(), re.MULTILINE)}
    assert found == {*SNAPSHOTS, "event_test", "infrastructure"}


def test_total_of_the_long_one(auxtrace, corpus):
    stats = stats_of(auxtrace, corpus / "coresight" / LONG)
    assert (stats["instructions"], stats["errors"]) == (LONG_TOTAL, 0)


@pytest.mark.parametrize("cpu, omissions", [(1, 1), (3, 1), (5, 3)])
def test_against_the_decode_of_arms_debugger(auxtrace, corpus, cpu, omissions):
    """DS-5 too goes on past a branch that cannot have had its N atom.

    At each return from an exception, its report lacks the last nine instructions.
    """
    folder = corpus / "coresight" / "juno_r1_1"
    report, = folder.glob(f"ds-5-dumps/*_cpu_{cpu}_*")
    theirs = re.findall(r"^EL\w+:0x(\w+)\t\w{8}\t", report.read_text(), re.MULTILINE)
    ours = auxtrace("script", "-i", folder, "--cpu", cpu, "--itrace=i1i", "-F", "ip").stdout
    edits = difflib.SequenceMatcher(None, ours.upper().split(), theirs, False).get_opcodes()
    assert [(kind, end - start) for kind, start, end, _, _ in edits
            if kind != "equal"] == [("delete", 9)] * omissions


def test_event_with_no_trace_info(auxtrace, corpus):
    """OpenCSD gives the event and no flow, too."""
    folder = corpus / "coresight" / "event_test"
    assert auxtrace("dump", "-i", folder).stdout.split()[-2:] == ["EVENT", "0x1"]
    assert "no sync point" in auxtrace("stats", "-i", folder, check=False).stderr


def test_etmv4_trace_with_the_registers_of_ete(auxtrace, corpus):
    """`infrastructure` holds the trace of juno_r1_1, but says that its units are ETE.

    ETE has no Exception Return packet, so OpenCSD skips from each to the next A-sync. The packet
    has no payload and does not move the flow, so we read on.
    """
    first, second = (auxtrace("script", "-i", corpus / "coresight" / name, "--itrace=be",
                              "-F", "cpu,flags,ip,addr").stdout.splitlines()
                     for name in ("infrastructure", "juno_r1_1"))
    assert len(second) > 1000
    assert_same(first, second)
