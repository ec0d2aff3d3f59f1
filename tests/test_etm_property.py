"""A random program, run by a model and traced in several ways, must decode to the model's flow.

A unit that speculates is decoded by the plain walk alone, and one that does not mostly by the fast
paths: `stats` by the one that counts, and `script` by the one that gives events.
"""

import json
import random
from collections import Counter
from typing import NamedTuple

import pytest

from support.etm_cases import Code
from support.etm_packets import Packets
from support.flow import Branch, Flow, assert_same, assert_script, assert_stats, script_lines

BASE = 0x401000
MAXSPEC = 12
RETURN_STACK_DEPTH = 15


class Step(NamedTuple):
    """A P0 element. `atom` is None for an interrupt before `ip`."""
    atom: str | None
    ip: int
    next_ip: int
    kind: str


def make_program(rng):
    """Each instruction's kind, and the index of its direct target."""
    kinds = rng.choices(["nop", "jcc", "jmp", "call", "br", "blr", "ret", "isb"],
                        [20, 12, 2, 3, 1, 1, 4, 0.3], k=600)
    # More than a block holds, and more than a node does.
    kinds[100:100] = ["nop"] * 300
    return [(kind, rng.randrange(len(kinds))) for kind in [*kinds, "br"]]


def source_of(program):
    text = {"nop": "nop", "isb": "isb", "br": "br x0", "blr": "blr x0", "ret": "ret",
            "jcc": "cbz x0, i{}", "jmp": "b i{}", "call": "bl i{}"}
    return "\n".join(f"i{i}: {text[kind].format(target)}"
                     for i, (kind, target) in enumerate(program))


def run(program, rng, count):
    flags = {"br": "jmp", "blr": "call", "ret": "return"}
    steps, events, stack, ip = [], [Branch("tr strt", 0, BASE)], [], BASE
    while len(steps) < count:
        kind, index = program[(ip - BASE) // 4]
        anywhere = BASE + 4 * rng.randrange(len(program))
        if rng.random() < 0.01:
            steps.append(Step(None, ip, anywhere, "irq"))
            events.append(Branch("hw int", ip, anywhere))
            ip = anywhere
            continue
        events.append(ip)
        taken = kind not in ("nop", "isb") and (kind != "jcc" or rng.random() < 0.5)
        if kind == "ret" and stack and rng.random() < 0.9:
            target = stack.pop()
        else:
            target = anywhere if kind in flags else BASE + 4 * index if taken else ip + 4
        if kind in ("call", "blr"):
            stack.append(ip + 4)
        if taken:
            events.append(Branch(flags.get(kind, kind), ip, target))
        if kind != "nop":
            steps.append(Step("E" if taken or kind == "isb" else "N", ip, target, kind))
        ip = target
    return steps, Flow([*events, Branch("tr end", ip, 0)])


class Unit:
    """Takes the liberties that the manual allows, at random."""

    def __init__(self, rng, returns, speculates, sync_period):
        self.rng, self.returns, self.speculates = rng, returns, speculates
        self.sync_period = sync_period
        self.packets, self.atoms, self.stack = Packets(), "", []
        self.depth = self.time = 0
        self.owes_place = False

    @property
    def out(self):
        self.packets.atoms(self.atoms)
        self.atoms = ""
        return self.packets

    def chance(self, one_in):
        return self.rng.randrange(one_in) == 0

    def add_p0(self, count=1):
        self.depth = min(self.depth + count, MAXSPEC * self.speculates)

    def maybe_sync(self):
        if self.chance(self.sync_period):
            self.out.sync(depth=self.depth)
            self.stack, self.owes_place = [], True

    def go_astray(self):
        count = self.rng.randint(1, 5)
        self.atoms += "".join(self.rng.choices("EN", k=count))
        self.add_p0(count)
        self.maybe_sync()
        self.out.place(0xdead0000)
        self.out.cancel(count)
        self.depth -= count

    def branch(self, step):
        self.add_p0()
        if self.speculates and self.chance(8):
            self.atoms += "EN"[step.atom == "E"]
            self.maybe_sync()
            self.out.mispredict()
        else:
            self.atoms += step.atom
        if step.kind == "ret" and self.stack[-1:] == [step.next_ip]:
            self.stack.pop()
        elif step.kind in ("br", "blr", "ret"):
            self.maybe_sync()
            self.out.address(step.next_ip, self.rng.choice([None] * 8 + [32, 64]))
        if step.kind in ("call", "blr") and self.returns and not self.owes_place:
            self.stack = [*self.stack, step.ip + 4][-RETURN_STACK_DEPTH:]

    def trace(self, steps):
        self.out.start(BASE)
        for step in steps:
            if step.atom:
                self.branch(step)
            else:
                self.add_p0()
                self.out.exception("irq", step.ip)
                self.maybe_sync()
                self.out.address(step.next_ip)
            self.maybe_sync()
            if self.owes_place and self.chance(2):
                self.out.place(step.next_ip)
                self.owes_place = False
            if self.chance(100):
                self.time += self.rng.randrange(1, 1000)
                self.out.timestamp(self.time)
            if self.speculates and self.chance(10):
                self.go_astray()
            if self.depth and self.chance(5):
                count = self.rng.randint(1, self.depth)
                self.out.commit(count)
                self.depth -= count
        if self.depth:
            self.out.commit(self.depth)
        return bytes(self.out.data)


@pytest.fixture(scope="module")
def program():
    return make_program(random.Random(1))


@pytest.fixture(scope="module")
def code(program, tmp_path_factory):
    return Code(tmp_path_factory.mktemp("code"), [("a64", BASE, source_of(program))])


@pytest.fixture(scope="module")
def model(program):
    return run(program, random.Random(2), 3000)


def unit_of(returns, speculates):
    return f"RS={returns:d} MAXSPEC={MAXSPEC * speculates}"


@pytest.mark.parametrize("sync_period", [6, 500])
@pytest.mark.parametrize("speculates", [False, True], ids=["sure", "speculative"])
@pytest.mark.parametrize("returns", [False, True], ids=["addresses", "return-stack"])
def test_flow(auxtrace, code, model, returns, speculates, sync_period):
    steps, flow = model
    trace = Unit(random.Random(3), returns, speculates, sync_period).trace(steps)
    options = ["-i", code.snapshot(unit_of(returns, speculates), trace)]
    assert_script(auxtrace, options, flow)
    assert_stats(auxtrace, options, flow)


@pytest.mark.threaded
@pytest.mark.parametrize("speculates", [False, True], ids=["sure", "speculative"])
def test_spans_and_workers(auxtrace, code, model, speculates):
    """The trace is several spans long, even of those that only count."""
    steps, flow = model
    trace = Unit(random.Random(4), True, speculates, 10).trace(steps)
    repeats = (400 << 10) // len(trace)
    snapshot = code.snapshot(unit_of(True, speculates), trace * repeats)
    for jobs in 1, 2:
        stats = json.loads(auxtrace("stats", "--json", "-i", snapshot, "-j", jobs).stdout)
        assert {name: stats[name] for name in flow.totals()} == {
            name: total * repeats for name, total in flow.totals().items()}
    first, second = (auxtrace("script", "-i", snapshot, "-j", jobs, "--itrace=be", "-F",
                              "flags,ip,addr").stdout for jobs in (1, 2))
    assert first == second
    assert_same(script_lines(first), flow.branch_lines() * repeats)


@pytest.mark.parametrize("returns", [False, True], ids=["addresses", "return-stack"])
def test_fast_paths_agree_on_damaged_trace(auxtrace, code, model, returns):
    """A unit that may speculate, but never does, takes the plain walk over the same bytes.

    That holds its newest element back, which a bad packet would then take with it. So the damage is
    to atoms, and each of those is still one.
    """
    rng = random.Random(5)
    steps = [step._replace(atom=rng.choice("EN")) if step.atom and rng.random() < 0.02 else step
             for step in model[0]]
    trace = Unit(rng, returns, False, 1 << 30).trace(steps)

    def decode(depth, ending):
        options = ["-i", code.snapshot(f"RS={returns:d} MAXSPEC={depth}", trace + ending)]
        return (json.loads(auxtrace("stats", "--json", *options).stdout),
                auxtrace("script", *options, "--itrace=be", "-F", "flags,ip,addr").stdout)

    commit = Packets()
    commit.commit(1)
    fast, plain = decode(0, b""), decode(1, bytes(commit.data))
    assert plain[0]["errors"] > 10
    for name in "instructions", "taken_branches", "calls", "errors", "gaps":
        assert fast[0][name] == plain[0][name]
    assert_same(fast[1].splitlines(), plain[1].splitlines())


@pytest.mark.parametrize("speculates", [False, True], ids=["sure", "speculative"])
def test_stats_and_script_agree_on_damaged_bytes(auxtrace, code, model, speculates):
    rng = random.Random(6)
    trace = bytearray(Unit(rng, True, speculates, 60).trace(model[0]) * 3)
    for _ in range(200):
        trace[rng.randrange(len(trace))] = rng.randrange(256)
    options = ["-i", code.snapshot(unit_of(True, speculates), bytes(trace))]
    stats = json.loads(auxtrace("stats", "--json", *options).stdout)
    lines = script_lines(auxtrace("script", *options, "--itrace=i1ie", "-F", "ip").stdout)
    found = Counter(line.startswith("error") for line in lines)
    assert (stats["instructions"], stats["errors"]) == (found[False], found[True])
    assert min(found.values()) > 50
    auxtrace("dump", *options)
