"""A PT stream, laid into memory as the SDM says a CPU would, decodes to the tail of its flow."""

import struct
from itertools import islice
from random import Random

import pytest

from support.flow import Branch, Flow, assert_same, assert_stats, raw_options, script_lines
from support.programs import Program
from support.tracer import Options, Tracer
from support.vmcore import vmcore

END, INT, STOP = 1, 4, 16
BASE = 0x2_4000_0000
IMAGE_SIZE = 0x20000
# Table -> its regions as (offset, size, marks), with all offsets from BASE.
TABLES = {0x3000: [(0x1c000, 0x4000, 0), (0x8000, 0x1000, INT)],
          0x1000: [(0x12000, 0x2000, INT | STOP)],
          0x5000: [(0xb000, 0x1000, 0), (0xa000, 0x1000, 0)]}
RING_SIZE = 0x9000


class Trace:
    def __init__(self, folder, length):
        program = Program(folder / "code", seed=length, scale=10)
        self.images = program.binary.flat_images()
        tracer = Tracer(Options(timing=True, most_pads=3), seed=length)
        run = list(islice(program.run(), length + 1))
        tracer.start(run[0].ip)
        self.psbs = []  # (offset in the stream, index in the flow, ip)
        for at in range(0, length, 500):
            tracer.execute(run[at:at + 500])
            tracer.psb(run[at + 500].ip)
            self.psbs.append((tracer.packets.data.rindex(b"\x02\x82" * 8), len(tracer.flow.events),
                              run[at + 500].ip))
        tracer.stop(run[length].ip)
        self.data, self.flow = bytes(tracer.packets.data), tracer.flow

    def tail(self, size):
        """The flow that the last `size` bytes prove: all from their first whole PSB."""
        if size >= len(self.data):
            return self.flow
        _, index, ip = next(psb for psb in self.psbs if psb[0] >= len(self.data) - size)
        return Flow([Branch("tr strt", 0, ip), *self.flow.events[index:]])


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    trace = Trace(tmp_path_factory.mktemp("long"), 100_000)
    assert len(trace.data) > 2 * RING_SIZE
    return trace


@pytest.fixture(scope="module")
def short(tmp_path_factory):
    trace = Trace(tmp_path_factory.mktemp("short"), 35_000)
    assert 0x5000 < len(trace.data) < RING_SIZE
    return trace


def lay_topa(data, memory=None):
    """The memory after `data` was written, and the options that give the registers."""
    memory = memory or bytearray(IMAGE_SIZE)
    places = []
    for (table, regions), following in zip(TABLES.items(), [*TABLES, *TABLES][1:]):
        entries = [BASE + start | (size.bit_length() - 13) << 6 | marks
                   for start, size, marks in regions]
        struct.pack_into(f"<{len(entries) + 1}Q", memory, table, *entries, BASE + following | END)
        places += [(start + offset, BASE + table, offset << 32 | index << 7 | 0x7f)
                   for index, (start, size, _) in enumerate(regions) for offset in range(size)]
    for position, byte in enumerate(data):
        memory[places[position % RING_SIZE][0]] = byte
    _, base, mask = places[len(data) % RING_SIZE]
    return memory, ["--output-base", hex(base), "--output-mask", hex(mask)]


@pytest.fixture
def source(tmp_path):
    def save(contents, images=()):
        (tmp_path / "memory").write_bytes(contents)
        return raw_options(tmp_path / "memory", images)
    return save


def assert_flow(auxtrace, options, flow):
    result = auxtrace("script", *options, "--strict", "--itrace=i1ie", "-F", "ip")
    assert_same(script_lines(result.stdout), flow.instruction_lines())
    assert_stats(auxtrace, options, flow)


@pytest.mark.parametrize("end", [0, 1, 0x3fff, 0x5000, 0x6123, RING_SIZE - 1])
def test_wrapped_chain_gives_the_tail(auxtrace, source, long, end):
    memory, registers = lay_topa(bytes((end - len(long.data)) % RING_SIZE) + long.data)
    assert_flow(auxtrace, [*source(memory, long.images), *registers, "--memory-base", hex(BASE)],
                long.tail(RING_SIZE))


def test_vmcore_is_mapped_by_physical_address(auxtrace, source, long):
    memory, registers = lay_topa(long.data)
    core = vmcore([(BASE + 0x1d000, memory[0x1d000:]), (BASE + 0x2000, memory[0x2000:0x4000]),
                   (BASE + 0x10000, memory[0x10000:0x1d000]), (BASE, memory[:0xc000])])
    assert_flow(auxtrace, [*source(core, long.images), *registers], long.tail(RING_SIZE))

    result = auxtrace("stats", *source(core[:-0x800]), *registers, check=False)
    assert result.returncode == 1
    assert f"entry 0 of the ToPA table at {BASE + 0x5000:#x}" in result.stderr
    assert "outside the image" in result.stderr


def test_single_range(auxtrace, source, long):
    memory = bytearray(Random(1).randbytes(0x10000))
    for position, byte in enumerate(long.data):
        memory[0x8000 + position % 0x4000] = byte
    mask = len(long.data) % 0x4000 << 32 | 0x3fff
    assert_flow(auxtrace, [*source(memory, long.images), "--single-range", "--output-base",
                           "0x8000", "--output-mask", mask], long.tail(0x4000))


def test_buffer_that_never_wrapped_is_the_stream_itself(auxtrace, source, short):
    packets = auxtrace("dump", *source(short.data)).stdout
    memory, registers = lay_topa(short.data)
    options = [*source(memory, short.images), *registers, "--memory-base", hex(BASE)]
    assert_flow(auxtrace, options, short.flow)
    assert_same(auxtrace("dump", *options).stdout.splitlines(), packets.splitlines())


def test_output_start_leaves_out_an_earlier_trace(auxtrace, source, short, long):
    memory, registers = lay_topa(short.data, lay_topa(long.data)[0])
    assert_flow(auxtrace, [*source(memory, short.images), *registers, "--memory-base", hex(BASE),
                           "--output-start", hex(BASE + 0x3000)], short.flow)


REGISTERS = ["--output-base", hex(BASE + 0x3000), "--output-mask", "0x7f"]


@pytest.mark.parametrize("contents, options, status, words", [
    (lay_topa(b"")[0], [*REGISTERS, "--memory-base", hex(BASE)], 1, "never written"),
    (lay_topa(b"")[0], REGISTERS, 1, "outside the image"),
    (b"", REGISTERS, 1, "outside the image"),
    (b"KDUMP   " + bytes(100), REGISTERS, 1, "makedumpfile -E"),
    (b"\x7fELF" + bytes(10), REGISTERS, 1, "damaged ELF header"),
    (vmcore([], kind=2), REGISTERS, 1, "not a vmcore"),
    (b"", REGISTERS[:2], 2, "--output-mask"),
    (b"", ["--single-range"], 2, "--output-base"),
    (b"", ["--output-base", "ff000"], 2, "takes a number"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_refusals(auxtrace, source, contents, options, status, words):
    result = auxtrace("stats", *source(contents), *options, check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr
