"""Each letter of --itrace, held to perf wherever it can do the same."""

import pytest

from support import perfdata
from support.flow import assert_same
from support.workload import TASK, TIMED, Recording, Workload, as_in_perf_6_1, chains, one_thread

POWER, FUP_ON_PTW, PTW, EVENT_TRACE, NO_TNT = 1 << 4, 1 << 5, 1 << 12, 1 << 31, 1 << 55
RAW_PMU, AUX_OUTPUT, PRECISE = 4, 1 << 31, 3 << 15
FLOW = "-F tid,cpu,time,event,flags,ip,addr --ns"
WRITES = "tip.pge writer; ptw 8 0x6f6c6c6568 ip; fup write1; tsc 6000; ptw 4 7 ip; fup write2"


@pytest.fixture(scope="module")
def work(library):
    return Workload(library, 1)


def traced(bits):
    return Recording(config=perfdata.TSC | bits)


def expected_chains(work):
    """The true call chain at each instruction of each turn, and after its last."""
    stacks = {thread.task: [] for thread in work.threads}
    for turn in sorted(work.turns, key=lambda each: each.start):
        stack, found = stacks[turn.task], []
        for step in turn.steps:
            found.append([step.ip, *reversed(stack)])
            if step.pushes:
                stack.append(step.pushes)
            elif step.flags == "return":
                stack.pop()
        yield turn, found, [turn.steps[-1].to, *reversed(stack)]


@pytest.mark.parametrize("letters", ["b", "c", "r", "cr", "bc", "be", "i1i", "i0ns", "i7i", "i300t",
                                     "i500ns", "i1us", "i500", "ib", "i5ib", "qi", "qqi", "qb",
                                     "p", "cxwpoIe"])
def test_flow(script, work, letters):
    script.load(work.record())
    script.agreed(f"--itrace={letters} {FLOW}")


@pytest.mark.parametrize("letters", ["i7i", "i1us", "b"])
def test_periods(script, work, letters):
    script.load(work.record())
    script.agreed(f"--itrace={letters} -F tid,period,ip")


def test_long_periods(script, library):
    laps = "; ".join(f"tsc {6000 + 9000 * n}; tnt t; tip leaf" for n in range(300))
    script.load(one_thread(library, f"tip.pge leaf; {laps}; fup leaf; tip.pgd -"))
    assert script.agreed("--itrace=i -F time,ip") == script.ours("--itrace=i100us -F time,ip")
    script.agreed("--itrace=i1ms -F time,ip")


def test_the_default_is_perfs(script, work):
    script.load(work.record())
    assert script.agreed("") == script.ours("--itrace")


@pytest.mark.parametrize("config", [TIMED, perfdata.TSC | perfdata.MTC], ids=["cyc", "mtc"])
@pytest.mark.parametrize("letters", ["b", "bA", "i1i", "i9i", "i9iA"])
def test_ipc(script, library, letters, config):
    script.load(Workload(library, 1, cpus=1, config=config).record())
    assert any("IPC" in line for line in script.agreed(f"--itrace={letters} -F tid,ip,ipc"))


def test_cycles_are_those_that_perf_gives_to_instruction_samples(script, work):
    script.load(work.record())
    expected = [f"{line.split('/')[1][:-1]} cycles:u: {line.split()[0]}"
                for line in script.perfs("--itrace=i5i -F ip,ipc") if "IPC" in line]
    assert len(expected) > 10
    assert script.ours("--itrace=y5i -F period,event,ip") == expected


@pytest.mark.parametrize("letters", ["bs10", "i5is3", "bi5is10"])
def test_skip(script, library, letters):
    script.load(Workload(library, 1, cpus=1).record())
    whole, _, count = letters.partition("s")
    assert (script.agreed(f"--itrace={letters} {FLOW}")
            == script.ours(f"--itrace={whole} {FLOW}")[int(count):])


@pytest.mark.parametrize("size", ["", "1", "2", "1024"])
def test_call_chains(script, work, size):
    script.load(work.record())
    script.agreed(f"--itrace=i13ig{size} -F tid,ip,sym", as_in_perf_6_1)


def test_call_chains_follow_a_thread_from_cpu_to_cpu(script, work):
    script.load(work.record())
    for thread in work.threads:
        expected = [[f"{ip:x}" for ip in chain] for turn, found, _ in expected_chains(work)
                    if turn.task == thread.task for chain in found]
        lines = script.ours(f"--itrace=i1ig -F ip -F -sym --tid {thread.task.tid}")
        assert chains(lines) == expected


@pytest.mark.parametrize("size, most", [("", 64), ("1", 1), ("5", 5), ("100", 100)])
def test_last_branches(script, library, size, most):
    script.load(Workload(library, 1, cpus=1).record())
    lines = script.agreed(f"--itrace=i13il{size} -F tid,ip,brstack", as_in_perf_6_1)
    assert max(len(line.split()) - 2 for line in lines) == most


def test_last_branches_follow_a_thread_from_cpu_to_cpu(script, work):
    """perf forgets them when the thread moves."""
    script.load(work.record())
    for thread in work.threads:
        only = f"--tid {thread.task.tid}"
        branches = ["0x{}/0x{}".format(*line.split(" => "))
                    for line in script.agreed(f"--itrace=b -F ip,addr {only}")]
        last = script.ours(f"--itrace=i1il1024 -F ip,brstack {only}")[-1].split()[1:]
        assert [entry.partition("/-")[0] for entry in reversed(last)] == branches[:len(last)]
        assert len(branches) - len(last) <= 2


def with_samples(library, cpus):
    """A sample ends each turn."""
    work = Workload(library, 3, cpus=cpus)
    for turn in work.turns:
        work.at(turn.end - 700, Recording.sample, task=turn.task, cpu=turn.cpu,
                ip=turn.steps[-1].to)
    recording = work.blank()
    recording.add_event("cycles:u", 0, 0)
    return work, work.record(recording)


@pytest.fixture(scope="module")
def sampled(library):
    return with_samples(library, 2)


@pytest.mark.parametrize("size, most", [("", 16), ("2", 2)])
def test_call_chains_for_the_files_samples(script, sampled, size, most):
    work, recording = sampled
    script.load(recording)
    truth = sorted(expected_chains(work), key=lambda each: each[0].end)
    expected = [[f"{ip:x}" for ip in chain[:most]] for _, _, chain in truth]
    assert chains(script.ours(f"--itrace=G{size} -F ip")) == expected


def test_perf_has_the_same_callers_for_the_files_samples(script, sampled):
    """It leaves out the sample's own address."""
    script.load(sampled[1])
    ours, perfs = (chains([*map(as_in_perf_6_1, run("--itrace=G -F ip"))])
                   for run in (script.ours, script.perfs))
    assert [chain[1:] or chain for chain in ours] == perfs


def test_a_sample_at_a_return_address_keeps_its_callers(script, library):
    recording = Recording()
    recording.add_event("cycles:u", 0, 0)
    one_thread(library, "tip.pge nested; tnt nnntt; fup unwound; tip.pgd -", recording)
    recording.sample(9000, TASK, 0, library.labels["unwound"])
    script.load(recording)
    assert chains(script.ours("--itrace=G -F ip")) == [[f"{library.labels['unwound']:x}"] * 3]


@pytest.mark.parametrize("size", ["", "3"])
def test_last_branches_for_the_files_samples(script, library, size):
    script.load(with_samples(library, 1)[1])
    lines = script.agreed(f"--itrace=L{size} -F tid,ip,brstack", as_in_perf_6_1)
    assert all("/" in line for line in lines)


def test_timeless(script, library):
    script.load(Workload(library, 1, cpus=1, threads=1).record())
    assert script.agreed("--itrace=bZ -F tid,ip,addr") == script.ours("--itrace=b -F tid,ip,addr")
    assert script.ours("--itrace=bZ")[0].startswith("work0 100 [000] 1 branches")


def test_timeless_does_not_guess_among_the_threads_of_a_cpu(script, work):
    script.load(work.record())
    assert set(script.ours("--itrace=eZ")) == {"error 5"}


@pytest.mark.parametrize("letter", "fmMta")
def test_arms_letters_add_nothing(script, work, letter):
    script.load(work.record())
    lines = script.agreed(f"--itrace=b{letter} -F tid,flags,ip,addr")
    assert lines and script.ours(f"--itrace=b{letter}T") == script.ours("--itrace=b")


@pytest.mark.parametrize("letters", ["x", "bx", "i1ix", "qxi"])
def test_transactions(script, library, letters):
    start = "tip.pge atomic; mode.tsx begin; fup begin"
    script.load(one_thread(library, f"""
        {start}; tsc 6000; mode.tsx commit; fup commit; tip.pgd -
        {start}; mode.tsx abort; fup inside; tip undo; tip.pgd -"""))
    lines = script.agreed(f"--itrace={letters} {FLOW}")
    assert sum("transactions" in line for line in lines) == 4


@pytest.mark.parametrize("letters", ["w", "bw", "i1iw", "qw", "wl"])
def test_ptwrite(script, library, letters):
    packets = f"{WRITES}; tip.pgd -; tip.pge writer; ptw 8 1; ptw 4 2; tip.pgd -"
    script.load(one_thread(library, packets, traced(PTW | FUP_ON_PTW)))
    lines = script.agreed(f"--itrace={letters} -F time,event,ip,synth --ns")
    assert sum("payload" in line for line in lines) == 4
    assert any("payload: 0x6f6c6c6568 hello" in line for line in lines)


@pytest.mark.parametrize("letters", ["w", "bw"])
def test_emulated_ptwrite(script, library, letters):
    bits = f"tnt.long {'tn' * 16}; tnt.long {'nnnt' * 8}"
    script.load(one_thread(library, f"tip.pge emulator; {bits}; tip.pgd -"))
    lines = script.agreed(f"--itrace={letters} -F time,event,ip,synth --ns")
    assert sum("payload: 0xaaaaaaaa11111111" in line for line in lines) == 1


@pytest.mark.parametrize("options", ["", "--itrace=w", "--itrace=bwe", "--call-trace"])
def test_ptwrite_with_no_branches(script, library, options):
    recording = traced(PTW | FUP_ON_PTW)
    recording.config &= ~perfdata.BRANCH
    script.load(one_thread(library, WRITES.removeprefix("tip.pge writer"), recording))
    assert sum("payload" in line for line in script.agreed(options)) == 2


def test_ptwrites_of_the_corpus(auxtrace, perf, corpus):
    options = ["-i", corpus / "perf-data/memgaze/ptwrite-aux-sample.data", "--itrace=w",
               "-F", "event,synth"]
    ours, perfs = ([line.split()[:5] for line in run("script", *options).stdout.splitlines()
                    if "payload" in line] for run in (auxtrace, perf))
    assert len(ours) == 85859
    assert_same(ours, perfs)


@pytest.mark.parametrize("letters", ["be", "c", "ie", "qi", "i1ib", "bl", "bg", "bs1"])
def test_no_tnt(script, library, letters):
    script.load(one_thread(library, "tip.pge main; tip leaf; tip outer; fup inner; tip.pgd -",
                           traced(NO_TNT)))
    script.agreed(f"--itrace={letters} {FLOW}")


@pytest.mark.parametrize("letters", ["p", "bp", "i1ip"])
def test_power(script, library, letters):
    script.load(one_thread(library, """tip.pge sleeper; mwait 0x20 1; pwre 2; exstop ip; fup sleep
                                       tsc 7000; cbr 20; pwrx 1 2 1; tip.pgd -""", traced(POWER)))
    lines = script.agreed(f"--itrace={letters} -F time,event,ip,synth --ns")
    names = [line.split()[1] for line in lines if ":u:" not in line]
    assert names == ["psb:", "cbr:", "mwait:", "pwre:", "exstop:", "cbr:", "pwrx:"]


def test_power_while_tracing_is_off(script, library):
    """perf prints the state of the last PWRE that had an address."""
    script.load(one_thread(library, "pwre 1 hw; exstop; tsc 8000; pwrx 1 1 4", traced(POWER)))
    assert script.ours("--itrace=p -F time,event,synth --ns")[2:] == [
        "0.000005000: pwre: hw: 1 cstate: 1 sub-cstate: 0", "0.000005000: exstop: IP: 0",
        "0.000008000: pwrx: deepest cstate: 1 last cstate: 1 wake reason: 0x4"]


@pytest.mark.parametrize("letters", ["I", "bI"])
def test_event_trace(script, library, letters):
    recording = traced(EVENT_TRACE)
    recording.tell_of_interrupt_flag()
    script.load(one_thread(library, """
        tip.pge masker; mode.exec 64; fup mask; mode.exec 64 if; fup unmask
        evd 0 0x1234; cfe intr 14 ip; fup unmask+1; tip.pgd -
        tip.pge unmask+1; cfe intr 32; fup unmask+2; mode.exec 64; tip leaf
        tnt t; cfe smi 0 ip; fup leaf+9; tip.pgd -""", recording))
    lines = script.agreed(f"--itrace={letters} -F event,ip,synth")
    assert [sum(name in line for line in lines) for name in ("iflag:", "evt:", "PFA")] == [3, 3, 1]


@pytest.mark.parametrize("letters", ["o", "bo"])
def test_pebs(script, library, letters):
    recording = Recording()
    recording.add_event("cycles:ppp", RAW_PMU, 0x3C, flags=AUX_OUTPUT | PRECISE)
    leaf = library.labels["leaf"]
    script.load(one_thread(library, f"""
        tip.pge leaf; bbp 8 4; bip 8 0 {leaf}; bip 8 1 1; bip 8 2 5500; bep ip; fup leaf+4
        tnt t; bbp 8 1; bip 8 1 {leaf + 9}; bep; tip.pgd -""", recording))
    assert sum("cycles:ppp" in line for line in script.agreed(f"--itrace={letters} --ns")) == 2


@pytest.mark.parametrize("flags, codes", [("", [7, 5, 8]), ("+o+l", [7, 5, 8]), ("-o", [5, 8]),
                                          ("-l", [7, 5]), ("-o-l", [5])])
def test_errors(script, library, flags, codes):
    recording = one_thread(library, "tip.pge leaf; ovf; fup leaf; tnt t; tip 0x1234; tnt t")
    recording.trace(95000, TASK, bytes(8), truncated=True)
    script.load(recording)
    assert script.ours(f"--itrace=e{flags}") == [f"error {code}" for code in codes]
    assert sorted(script.perfs(f"--itrace=e{flags}")) == sorted(f"error {code}" for code in codes)


@pytest.mark.parametrize("letters, culprit", [
    ("bk", "k"), ("d", "d"), ("e-x", "e"), ("e+", "e"), ("g0", "g"), ("G1025", "G"), ("l0", "l"),
    ("L99999", "L"), ("bs", "s"), ("i10x", "i"), ("i5m", "i"), ("y99999999999999999999ms", "y")])
def test_bad_letters_are_refused_by_name(auxtrace, letters, culprit):
    result = auxtrace("script", f"--itrace={letters}", check=False)
    assert result.returncode == 2
    assert f"'{culprit}'" in result.stderr
