"""Random programs, disturbed at every instruction in turn, must decode to the run that made them.

libipt decodes each stream too, which shows that the model of the trace unit is sound.
"""

import json
from itertools import islice
from random import Random

import pytest

from support.flow import (Flow, assert_same, assert_script, assert_stats, raw_options,
                          script_lines)
from support.oracles import libipt_flow
from support.programs import Program
from support.tracer import Options, Tracer

OPTIONS = {
    "plain": Options(),
    "no-return-compression": Options(compress_returns=False),
    "deferred-tips": Options(defer_tips=True),
    "long-tnt": Options(long_tnt=True),
    "timing-and-pads": Options(timing=True, most_pads=2),
    "everything": Options(defer_tips=True, long_tnt=True, timing=True, most_pads=1),
}
# The sanitizers get the two that between them have every kind of packet.
NAMES = [pytest.param(name, marks=[] if name in ("plain", "everything") else pytest.mark.slow)
         for name in OPTIONS]
RUN_LENGTH = 1200
# Each disturbance has this many instructions of the run on either side.
CONTEXT = 40


def psb(tracer, program, run, at):
    tracer.psb(run[at].ip)
    return at


def interrupt(tracer, program, run, at):
    tracer.interrupt(run[at].ip, list(program.run(program.handler)))
    return at


def hidden_interrupt(tracer, program, run, at):
    tracer.hidden_interrupt(run[at].ip)
    return at


def overflow(tracer, program, run, at):
    resume = at + at % 5
    tracer.overflow(run[resume].ip)
    return resume


# Each takes effect before `run[at]`, and returns the index at which the run goes on.
DISTURBANCES = [psb, interrupt, hidden_interrupt, overflow]


def write_stream(folder, data):
    path = folder / "stream"
    path.write_bytes(data)
    return path


def check(auxtrace, build, folder, program, tracer):
    stream, images = write_stream(folder, tracer.packets.data), program.binary.flat_images()
    assert_same(libipt_flow(build, stream, *images), tracer.flow.libipt_lines())
    assert_script(auxtrace, raw_options(stream, images), tracer.flow)
    assert_stats(auxtrace, raw_options(stream, images), tracer.flow)


def long_trace(program, options, seed, length, mean_distance):
    """One run, with disturbances of every kind at random places."""
    random = Random(seed)
    run = list(islice(program.run(), length))
    tracer = Tracer(options, seed)
    tracer.start(run[0].ip)
    at = 0
    while (end := at + int(random.expovariate(1 / mean_distance))) < length - CONTEXT:
        tracer.execute(run[at:end])
        at = random.choice(DISTURBANCES)(tracer, program, run, end)
    tracer.stop(run[at].ip)
    return tracer


@pytest.mark.parametrize("disturb", DISTURBANCES)
@pytest.mark.parametrize("name", NAMES)
def test_disturbance_at_every_instruction(auxtrace, build, tmp_path, name, disturb):
    seed = list(OPTIONS).index(name) * len(DISTURBANCES) + DISTURBANCES.index(disturb)
    program = Program(tmp_path / "code", seed, scale=6)
    run = list(islice(program.run(), RUN_LENGTH + CONTEXT + 1))
    tracer = Tracer(OPTIONS[name], seed)
    for at in range(RUN_LENGTH):
        first, last = max(at - CONTEXT, 0), at + CONTEXT
        tracer.start(run[first].ip)
        tracer.execute(run[first:at])
        tracer.execute(run[disturb(tracer, program, run, at):last])
        tracer.stop(run[last].ip)
    check(auxtrace, build, tmp_path, program, tracer)


@pytest.mark.parametrize("mean_distance", [3, 100, 5000])
@pytest.mark.parametrize("name", NAMES)
def test_long_chains_and_deep_stacks(auxtrace, build, tmp_path, name, mean_distance):
    """Too long for one node of the code graph, and too deep for the CPU's return stack."""
    seed = list(OPTIONS).index(name) + mean_distance
    program = Program(tmp_path / "code", seed, scale=120)
    tracer = long_trace(program, OPTIONS[name], seed, 30_000, mean_distance)
    check(auxtrace, build, tmp_path, program, tracer)


@pytest.mark.slow
def test_many_work_items(auxtrace, tmp_path):
    program = Program(tmp_path / "code", seed=1, scale=10)
    options = Options(defer_tips=True, timing=True, most_pads=60)
    lap = long_trace(program, options, seed=1, length=20_000, mean_distance=150)
    laps = (6 << 20) // len(lap.packets.data)
    stream = write_stream(tmp_path, lap.packets.data * laps)
    source = raw_options(stream, program.binary.flat_images())
    flow = Flow(lap.flow.events * laps)
    addresses = [event for event in flow.events if isinstance(event, int)]

    def outputs(jobs):
        return [auxtrace(*command, *source, f"-j{jobs}").stdout for command in (
            ["script", "--itrace=be", "-F", "flags,ip,addr"],
            ["script", "--itrace=i997i", "-F", "ip"],
            ["stats", "--json"])]

    branches, samples, stats = first = outputs(1)
    assert_same(script_lines(branches), lap.flow.branch_lines() * laps)
    assert_same(script_lines(samples), [f"{ip:x}" for ip in addresses[996::997]])
    assert flow.totals().items() <= json.loads(stats).items()
    for jobs in 2, 7:
        for found, expected in zip(outputs(jobs), first):
            assert_same(found.splitlines(), expected.splitlines())
