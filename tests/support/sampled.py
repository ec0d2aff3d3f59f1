"""A recording with no trace: samples of three events, and a record of nearly every kind."""

from .containers import (CONTEXT_USER, TRACEPOINT, USER, USUAL, Branch, Container, Event, Field,
                         Kind, name, tracepoint_format)

CYCLES = Event(1, name="cycles", fields=USUAL | Field.CALLCHAIN)
BRANCHES = Event(2, config=4, name="branches", fields=USUAL | Field.BRANCH_STACK)
WAKEUP = Event(3, TRACEPOINT, 300, USUAL | Field.RAW, "test:wakeup")
WAKEUP_FIELDS = [("u64 delay", 8, False), ("int cpu", 4, True), ("__data_loc char[] who", 4, True)]
WAKEUP_FORMAT = tracepoint_format(
    "wakeup", 300, WAKEUP_FIELDS,
    '"who=%s cpu=%d delay=%llu", __get_str(who), REC->cpu, REC->delay')


def wakeup(c: Container, time: int, who: str = "sleeper", size: int | None = None) -> bytes:
    place = (len(name(who)) if size is None else size) << 16 | 24
    raw = c.pack("HBBiQiI", 300, 0, 0, 11, 2**40 + 5, 3, place) + name(who)
    return c.sample(WAKEUP, time, 0x401000, raw=raw)


def samples_and_tasks(c: Container) -> list[bytes]:
    """Out of order in time, as two rings leave them."""
    branches = [Branch(0x401010, 0x401800, True, 300), Branch(0x401820, 0x401004, False, 7)]
    return [
        c.sideband(Kind.COMM, c.pack("ii", 10, 11) + name("worker"), 1000, 1 << 13),
        c.sideband(Kind.MMAP, c.pack("ii3Q", 10, 11, 0x400000, 0x2000, 0) + name("/bin/x"), 1100,
                   USER),
        c.sample(BRANCHES, 3000, 0x401234, period=77, branches=branches),
        c.sample(CYCLES, 2000, 0x401111, cpu=2,
                 chain=[CONTEXT_USER, 0x401111, 0x401222]),
        wakeup(c, 4000),
        c.sideband(Kind.FORK, c.pack("4iQ", 10, 10, 12, 11, 5000), 5000),
        c.sideband(Kind.SWITCH_CPU_WIDE, c.pack("ii", 10, 11), 5200, tid=12),
        c.sideband(Kind.NAMESPACES, c.pack("ii15Q", 10, 12, 7, *range(14)), 5300),
        c.sideband(Kind.CGROUP, c.pack("Q", 99) + name("/system"), 5400),
        c.sideband(Kind.LOST, c.pack("QQ", CYCLES.id, 123), 5500),
        c.sideband(Kind.TEXT_POKE, c.pack("QHH", 0x1234, 18, 2) + bytes(range(20)), 5600),
        c.sideband(Kind.EXIT, c.pack("4iQ", 10, 10, 12, 11, 5700), 5700),
    ]


def rarer_records(c: Container) -> list[bytes]:
    """perf leaves fields of these in the writer's byte order."""
    mapping = c.pack("ii3Q", 10, 11, 0x500000, 0x1000, 0x3000)
    return [
        c.sideband(Kind.MMAP2, mapping + c.pack("IIQQII", 8, 1, 1234, 5, 5, 2) + name("/lib/y"),
                   6000, USER),
        c.sideband(Kind.MMAP2, mapping + c.pack("B3x20sII", 4, b"\1\2\3\4", 7, 1) + name("/lib/z"),
                   6100, USER | 1 << 14),
        c.sideband(Kind.KSYMBOL, c.pack("QIHH", 0xFFFF0000, 64, 1, 0) + name("bpf_prog_1"), 6200),
        c.sideband(Kind.BPF_EVENT, c.pack("HHI8x", 2, 0, 42), 6300),
        c.sideband(Kind.SWITCH, b"", 6400, 3 << 13),
    ]


def traced(order: str = "<", long_size: int = 8) -> Container:
    c = Container([CYCLES, BRANCHES, WAKEUP], order, long_size)
    c.add_tracepoint("test", WAKEUP_FORMAT)
    return c


# A `print fmt` for each thing that kernels use, and what it makes of the sample of printing().
PRINTS = {
    '"%s", __print_flags(REC->five, "|", { (1 << 0), "A" }, { (unsigned int)4, "C" })': "A|C",
    '"%s", __print_symbolic(REC->five & 7, { 5, "five" }, { -1, ((void *)0) })': "five",
    '"%s " "%#04x", REC->zero ? "yes" : !REC->five ? "odd" : "no", REC->bytes[2]': "no 0x03",
    '"%s %s", __print_hex(REC->bytes, REC->five), __print_hex_str(REC->bytes, 2)':
        "01 02 03 04 05 0102",
    '"%s", __print_array(__get_dynamic_array(text), '
    '__get_dynamic_array_len(text) / sizeof(u16), sizeof(u16))': "25185 99",
    '"%.*s|%-*d|", (int)REC->five - 3, __get_str(text), REC->five, REC->zero': "ab|0    |",
    '"%d %d", REC->zero ? 9 / REC->zero : 0, 17 % REC->five': "0 2",
    '"%s %s", __get_bitmask(text), __get_cpumask(text)': "00636261 0,5-6,9,13-14,16-17,21-22",
    '"%pI4 %*phC", REC->five, 2, __get_dynamic_array(text)': "5.0.0.0 61:62",
}
LISTED = ("[FAILED TO PARSE] zero=0 five=5 minus=-1 bytes=ARRAY[01, 02, 03, 04, 05, 06, 07, 08] "
          "text=abc near=abc")


def printing(printed: str) -> bytes:
    """A recording with one sample of a tracepoint that has this `print fmt`."""
    c = Container([WAKEUP])
    c.add_tracepoint("test", tracepoint_format("wakeup", 300, [
        ("int zero", 4, True), ("int five", 4, True), ("int minus", 4, True),
        ("unsigned int bytes[8]", 8, False), ("__data_loc char[] text", 4, False),
        ("__rel_loc char[] near", 4, False)], printed))
    raw = c.pack("H6x3i8BII4s", 300, 0, 5, -1, *range(1, 9), 4 << 16 | 36, 4 << 16, b"abc")
    return c.file([c.sample(WAKEUP, 1, 0x401000, raw=raw)])
