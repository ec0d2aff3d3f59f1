"""The fields, presets and filters of `script`."""

import re
import shutil
import subprocess
from random import Random

import pytest

from support import perfdata
from support.flow import assert_same
from support.workload import BASE, LIBRARY, MS, TIMED, Scripts, Workload, as_in_perf_6_1, chains

FAST_FIELDS = ("comm pid tid cpu time period event flags ip addr sym symoff dso insn insnlen "
               "disasm callindent ipc").split()
TIMED_FLOW = "--itrace=be --ns -F cpu,tid,time,flags,ip,addr"


@pytest.fixture(scope="module")
def work(library):
    return Workload(library, 1)


@pytest.fixture
def script(auxtrace, perf, library, work, tmp_path):
    script = Scripts(auxtrace, perf, library, tmp_path)
    script.load(work.record())
    return script


@pytest.mark.parametrize("options", [
    "--itrace=b", "--itrace=i9i --ns", "--itrace=b -F +flags,+pid", "--itrace=b -F -dso,-period",
    "--itrace=b -F +flags -F -comm", "--itrace=bp -F hw:ip -F synth:event,synth",
    "--itrace=bp -F hw:-dso", "--itrace=cr -F tid,callindent",
    "--itrace=b -F callindent,ip,sym,addr",
    "--itrace=b -F ip,srcline", "--itrace=i9i -F ip,sym,srcline", "--itrace=i1i -F ip,insn,insnlen",
    "--itrace=b -F +machine_pid,+vcpu", "--call-trace", "--call-ret-trace", "--insn-trace",
    "--call-trace -F -time", "--itrace=b --symbols inner,leaf", "--itrace=i3i -S main",
    "--itrace=b --dsos work.so", f"--itrace=b --dsos other.so,{LIBRARY}",
    "--itrace=c --show-task-events", "--itrace=c --show-mmap-events",
])
def test_like_perf(script, options):
    script.agreed(options)


def test_switch_events_come_in_time_order(script):
    options = "--itrace=b --show-switch-events --ns"
    lines = script.ours(options)
    assert sorted(lines) == sorted(script.perfs(options))
    assert sum("PERF_RECORD_SWITCH" in line for line in lines) == 24
    times = [line.split()[3] for line in lines]
    assert times == sorted(times)


@pytest.mark.parametrize("field", ["brstack", "brstacksym"])
def test_branch_stacks(script, field):
    script.agreed(f"--itrace=i50il3 -F ip,{field}", as_in_perf_6_1)


@pytest.mark.parametrize("fields", ["brstackinsn", "brstackinsn,brstackinsnlen"])
def test_instructions_between_branches(script, fields):
    """After the last, perf 6.1 gives up at a branch that was not taken."""
    ours, perfs = (chains(run(f"--itrace=i50il3 -F ip,{fields}"))
                   for run in (script.ours, script.perfs))
    assert len(ours) == len(perfs) > 20
    for found, expected in zip(ours, perfs):
        if expected[-1] == "... not reaching sample ...":
            assert found[-1].startswith(f"0000{found[0]} ")
            found, expected = found[:len(expected) - 1], expected[:-1]
        assert found == expected


def test_offsets_are_in_the_file(script):
    def relative(line):
        return re.sub(r"0x(7f\w+)", lambda found: f"{int(found[1], 16) - BASE:#x}", line)

    assert (script.ours("--itrace=i50il3 -F ip,brstackoff")
            == [*map(relative, script.ours("--itrace=i50il3 -F ip,brstack"))])
    assert script.ours("--itrace=i9i -F ip,dso,dsoff") == [
        f"{ip} ({LIBRARY}+{int(ip, 16) - BASE:#x})" for ip in script.perfs("--itrace=i9i -F ip")]


def test_disassembly_is_objdumps(script, library):
    listing = subprocess.run(["objdump", "-d", "--no-show-raw-insn", f"--adjust-vma={BASE}",
                              library.binary.path], stdout=subprocess.PIPE, text=True, check=True)
    expected = dict(re.findall(r"^ +(\w+):\t(.*?)(?: <.*)?$", listing.stdout, re.MULTILINE))

    def plain(text):
        return re.sub(r"\s|0x", "", text).replace("jz", "je")

    lines = set(script.ours("--itrace=i1i -F ip,disasm"))
    assert len(lines) > 20
    for ip, text in (line.split(maxsplit=1) for line in lines):
        assert plain(text) == plain(expected[ip])
    assert script.ours("--insn-trace=disasm")[0].endswith(f"main+0x0 ({LIBRARY}) nop")
    assert script.ours("--itrace=i50il2 -F ip,brstackdisasm")[3].endswith(" nop")


def test_chains_are_hidden_or_cut(script):
    whole = chains(script.ours("--itrace=i9ig -F ip,sym"))
    assert max(map(len, whole)) == 4
    assert chains(script.ours("--itrace=i9ig -F ip,sym --max-stack 2")) == [c[:2] for c in whole]
    assert script.ours("--itrace=i9ig -F ip,sym -G") == script.perfs("--itrace=i9i -F ip,sym")


def test_no_itrace(script):
    assert script.ours("--no-itrace") == []
    assert (script.ours("--no-itrace --show-task-events")
            == [line for line in script.perfs("--show-task-events") if "PERF_RECORD" in line])


def test_buildid_dir(auxtrace, script, work, library, tmp_path):
    expected = auxtrace("script", *script.options).stdout
    build_id = library.binary.build_id()
    recording = work.record()
    recording.build_id(LIBRARY, build_id)
    entry = tmp_path / "cache/.build-id" / build_id[:1].hex() / build_id[1:].hex()
    entry.mkdir(parents=True)
    shutil.copy(library.binary.path, entry / "elf")
    options = ["script", "-i", recording.write(tmp_path / "other.data")]
    assert auxtrace(*options, "--buildid-dir", tmp_path / "cache").stdout == expected
    assert "code 5" in auxtrace(*options).stdout


@pytest.mark.parametrize("options, name", [
    ("--xed", "--xed"), ("--reltime", "--reltime"), ("--dlfilter x.so", "--dlfilter"),
    ("--graph-function main", "--graph-function"), ("-F ip,iregs", "iregs"),
    ("-F +metric", "metric"), ("-F ip,+sym", "ip,+sym"), ("-F cache:ip", "cache:ip"),
    ("--insn-trace=xed", "xed"), ("--max-stack many", "--max-stack"), ("--time soon", "--time")])
def test_what_we_lack_is_refused_by_name(auxtrace, script, options, name):
    result = auxtrace("script", *script.options, *options.split(), check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert name in result.stderr


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_the_fast_printer_is_the_plain_one(auxtrace, script, library, seed):
    random = Random(seed)
    script.load(Workload(library, seed, losses=0.2).record())
    choices = [["-F", ",".join(random.sample(FAST_FIELDS, random.randint(1, 12))),
                f"--itrace={random.choice(['be', 'i3ib', 'cr', 'qib'])}", *["--ns"][:n % 2]]
               for n in range(12)]
    for options in [*choices, ["--call-trace"], ["--call-ret-trace"], ["--insn-trace=disasm"],
                    ["--itrace=bi5i", "-F", "+flags,+addr"], ["--itrace=bi5i", "-F", "-dso"]]:
        fast, plain = (auxtrace("script", *script.options, *options, *more).stdout.splitlines()
                       for more in ([], ["-F", "+vcpu"]))
        assert fast
        assert_same([options, *fast], [options, *plain])


@pytest.fixture(scope="module")
def long_recording(library):
    work = Workload(library, 5, cpus=3, threads=4, turns=60, steps=3000, losses=0.05)
    return work.record(rounds=9)


@pytest.mark.threaded
@pytest.mark.parametrize("options", ["--itrace=i40ig", "--itrace=i40il4 -F +brstack",
                                     "--itrace=bs5000", "--call-ret-trace",
                                     "--itrace=y9ic -F +ipc"])
def test_output_does_not_depend_on_workers(auxtrace, script, long_recording, options):
    script.load(long_recording)
    one, *others = (auxtrace("script", *script.options, *options.split(), "-j", jobs).stdout
                    for jobs in (1, 2, 7))
    assert len(one) > 100000
    for other in others:
        assert_same(other.splitlines(), one.splitlines())


def time_of(line):
    return int(re.search(r"\d+\.\d{9}", line)[0].replace(".", ""))


def seconds(time):
    return "{}.{:09}".format(*divmod(time, 10**9))


def within(lines, ranges):
    return [line for line in lines if any(a <= time_of(line) <= b for a, b in ranges)]


def open_gaps(lines, time):
    """The lost-data lines from before `time` whose CPUs show nothing more by then."""
    def cpu_of(line):
        return int(re.search(r"(?:\[| cpu )(\d+)", line)[1])

    earlier = [line for line in lines if time_of(line) <= time]
    resumed = {cpu_of(line): at for at, line in enumerate(earlier) if "Lost trace" not in line}
    return {line for at, line in enumerate(earlier)
            if time_of(line) < time and at > resumed.get(cpu_of(line), -1)}


@pytest.fixture
def window(auxtrace, script):
    def run(*times):
        option = ["--time", " ".join(times)] if times else []
        return auxtrace("script", *script.options, *TIMED_FLOW.split(), *option).stdout.splitlines()
    return run


@pytest.mark.parametrize("seed", range(6))
def test_time_gives_what_filtering_does(script, window, library, seed):
    random = Random(seed)
    script.load(Workload(library, seed, turns=30, psb_period=100, losses=0.1, pauses=(3000, MS),
                         config=[TIMED, perfdata.TSC][seed % 2]).record(rounds=5))
    whole = window()
    for count in 1, 1, 2, 5:
        ends = sorted(time_of(line) + random.choice([-1, 0, 0, 1])
                      for line in random.sample(whole, 2 * count))
        ranges = [*zip(ends[::2], ends[1::2])]
        found = window(*(f"{seconds(a)},{seconds(b)}" for a, b in ranges))
        assert_same(within(found, ranges), within(whole, ranges))
        assert set(found) - set(within(found, ranges)) <= {
            gap for start, _ in ranges for gap in open_gaps(whole, start)}
    middle = time_of(whole[len(whole) // 2])
    still_open = open_gaps(whole, middle + 1)
    later = [line for line in window(f"{seconds(middle + 1)},") if line not in still_open]
    assert_same(window(f",{seconds(middle)}") + later, whole)


def test_shares_divide_the_whole(script, window, library):
    work = Workload(library, 1, turns=300, steps=100, pauses=(0, MS // 10))
    script.load(work.record())
    fifths = [window(f"20%/{n}") for n in range(1, 6)]
    assert all(fifths)
    assert_same(sum(fifths, []), window())
    assert window("20%-60%") == fifths[1] + fifths[2]
    assert window("20%/2,20%/5") == fifths[1] + fifths[4]


def test_time_decodes_only_its_segments(auxtrace, script, window, library):
    work = Workload(library, 1, cpus=1, psb_period=100)
    script.load(work.record())
    whole = window()
    for turn in work.turns[1], work.turns[-2]:
        work.cpus[0].packets.data[turn.last_byte:turn.last_byte + 2] = b"\x02\xff"
    script.load(work.record())
    assert sum("error" in line for line in window()) == 2
    start, end = work.turns[5].start, work.turns[6].end
    result = auxtrace("script", *script.options, *TIMED_FLOW.split(), "--strict",
                      "--time", f"{seconds(start)},{seconds(end)}")
    assert (result.stdout.splitlines(), result.stderr) == (within(whole, [(start, end)]), "")
