"""Threads that run one small library on several CPUs, and the forms in which perf records that."""

import re
import shlex
import struct
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from . import perfdata
from .binary import shared_library
from .flow import Runner, assert_same, script_lines
from .packets import encode
from .perfdata import PerfData, Record, Task
from .programs import Step
from .tracer import Options, Tracer

BASE, PAGE = 0x7F0000000000, 0x1000
LIBRARY = "/lib/work.so"
FUNCTIONS = {
    "main": """.file 1 "work.c"; .loc 1 10; nop; call outer; .loc 1 11; inc rax; call rax
               .loc 1 12; jz 1f; syscall; 1: nop; jmp main""",
    "outer": ".loc 1 20; push rbp; 1: call inner; .loc 1 21; dec rcx; jz 1b; pop rbp; ret",
    "inner": ".loc 1 30; mov eax, 1; jz 1f; call leaf; .loc 1 31; nop; 1: nop; ret",
    "leaf": ".loc 1 40; lea rax, [rbx + 8]; jz 1f; inc rax; 1: ret",
    # Only packets that a test spells out lead to these.
    "writer": "nop; write1: ptwrite rax; write2: ptwrite eax; syscall",
    "atomic": "nop; begin: xbegin undo; inside: nop; commit: xend; syscall; undo: syscall",
    "sleeper": "nop; sleep: mwait; woken: nop; syscall",
    "nested": "jz 1f; call nested; unwound: nop; 1: ret",
    "masker": "nop; mask: cli; masked: nop; unmask: sti; nop; syscall",
    "emulator": 'jmp 1f; ud2; .ascii "perf,ptwrite  "; 1: ' + "jc 2f; 2: " * 64 + "syscall",
}
TIMED = perfdata.TSC | perfdata.MTC | perfdata.CYC
MTC_TICKS, NOMINAL_RATIO = 100, 10
START, MS = 1_000_000_000, 1_000_000
TASK = Task(100, 100)
SAMPLED_ID = 300
SAMPLE, SAMPLE_PERIOD, SAMPLE_RAW, SAMPLE_AUX = 9, 1 << 8, 1 << 10, 1 << 20
HEADER_ATTR, HEADER_FEATURE = 64, 80
INSTRUCTION = re.compile(r"^ +(\w+):\t(\w+) *(\S*)", re.MULTILINE)


class Library:
    def __init__(self, sysroot: Path) -> None:
        self.sysroot = sysroot
        self.binary = shared_library(sysroot / LIBRARY[1:], FUNCTIONS)
        self.labels = self.binary.labels(BASE)
        listing = subprocess.run(
            ["objdump", "-d", "-Mintel", "--no-show-raw-insn", self.binary.path],
            stdout=subprocess.PIPE, text=True, check=True).stdout
        rows = [(BASE + int(at, 16), *rest) for at, *rest in INSTRUCTION.findall(listing)]
        self._code = {at: (name, operand, after[0])
                      for (at, name, operand), after in zip(rows, rows[1:])}

    def packets(self, text: str) -> bytes:
        return encode(text, self.labels)

    def run(self, random: Random) -> Iterator[Step]:
        """From `main`, for ever."""
        ip, stack = self.labels["main"], []
        while True:
            name, operand, after = self._code[ip]
            if name == "call":
                stack.append(after)
                callee = self.labels[random.choice(["inner", "leaf"])]
                step = (Step(ip, callee, "call", "tip", after) if operand == "rax" else
                        Step(ip, BASE + int(operand, 16), "call", "", after))
            elif name == "ret":
                step = Step(ip, stack.pop(), "return", "tip", 0)
            elif name == "jmp":
                step = Step(ip, BASE + int(operand, 16), "jmp", "", 0)
            elif name == "je" and random.random() < 0.6:
                step = Step(ip, BASE + int(operand, 16), "jcc", "tnt", 0)
            else:
                step = Step(ip, after, "tr end syscall" if name == "syscall" else "",
                            "tnt" if name == "je" else "", 0)
            yield step
            ip = step.to


class Recording(PerfData):
    """Adds AUX records apart from their data, a second event with samples, and the pipe form."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._sampled: tuple[str, int, bytes] | None = None
        self._sampled_fields = 0

    def launch(self, time: int, task: Task, name: str = "work") -> None:
        self.comm(time, task, name, is_exec=True)
        self.mmap(time + 1, task, LIBRARY, BASE + PAGE, PAGE, PAGE)

    def tell_of_interrupt_flag(self) -> None:
        """Call it first: it adds a word to AUXTRACE_INFO."""
        info = struct.unpack_from("<H", self._data, 6)[0]
        self._data += struct.pack("<Q", 1)
        struct.pack_into("<H", self._data, info + 6, len(self._data) - info)

    def announce(self, time: int, task: Task, cpu: int, offset: int, size: int,
                 truncated: bool = False) -> None:
        self.sideband(Record.AUX, struct.pack("<3Q", offset, size, truncated), time, task, cpu)

    def buffer(self, time: int, cpu: int, offset: int, data: bytes, tid: int = -1) -> None:
        data += bytes(-len(data) % 8)
        self._index.append(len(self._data))
        self.record(Record.AUXTRACE, struct.pack("<3QIii4x", len(data), offset, time, cpu, tid,
                                                 cpu if self.cpus else -1))
        self._data += data

    def add_event(self, name: str, pmu: int, config: int, fields: int = 0, flags: int = 0) -> None:
        self._sampled_fields = self.sample_type | SAMPLE_PERIOD | fields
        flags |= perfdata.ATTR_USER_ONLY | perfdata.ATTR_SAMPLE_ID_ALL
        attr = struct.pack("<II5Q64xI", pmu, perfdata.ATTR_SIZE, config, 1000, self._sampled_fields,
                           0, flags, PAGE if fields & SAMPLE_AUX else 0)
        self._sampled = (name, SAMPLED_ID, attr.ljust(perfdata.ATTR_SIZE, b"\0"))

    def sample(self, time: int, task: Task, cpu: int, ip: int, data: bytes = b"") -> None:
        """`data` is its trace, or its raw data."""
        fields = self._sampled_fields
        body = struct.pack("<QQii", SAMPLED_ID, ip, *task)
        body += struct.pack("<Q", time) if fields & perfdata.SAMPLE_TIME else b""
        body += struct.pack("<I4x", cpu) if fields & perfdata.SAMPLE_CPU else b""
        body += struct.pack("<Q", 1000)
        if fields & (SAMPLE_RAW | SAMPLE_AUX):
            size = "<I" if fields & SAMPLE_RAW else "<Q"
            data += bytes(-(struct.calcsize(size) + len(data)) % 8)
            body += struct.pack(size, len(data)) + data
        self.record(SAMPLE, body, perfdata.MISC_USER)

    def _events(self) -> list[tuple[str, int, bytes]]:
        return super()._events() + ([self._sampled] if self._sampled else [])

    def pipe(self) -> bytes:
        def record(kind: int, body: bytes) -> bytes:
            return struct.pack("<IHH", kind, 0, 8 + len(body)) + body

        attrs = [record(HEADER_ATTR, attr + struct.pack("<Q", event_id))
                 for _, event_id, attr in self._events()]
        features = [record(HEADER_FEATURE, struct.pack("<Q", key) + body + bytes(-len(body) % 8))
                    for key, body in self._features(0).items() if key != perfdata.Feature.AUXTRACE]
        return b"".join([b"PERFILE2", struct.pack("<Q", 16), *attrs, *features, self._data])


def one_thread(library: Library, packets: str, recording: Recording | None = None) -> Recording:
    """TASK runs alone, and its trace starts at 5000 ns."""
    recording = recording or Recording()
    recording.launch(1000, TASK)
    recording.switch(2000, 0, None, TASK)
    recording.itrace_start(2001, TASK)
    recording.trace(90000, TASK,
                    library.packets(f"psb; tsc 5000; cbr 10; mode.exec 64 if; psbend; {packets}"),
                    reference=10**9)
    return recording


class Cpu(Tracer):
    """Its packets keep true time, at a cycle and a tick to the nanosecond."""

    def __init__(self, number: int, seed: int, config: int) -> None:
        super().__init__(Options(), seed)
        self.number, self.config = number, config
        self.now = START
        self.announced = 0
        self.synced_at: int | None = None

    def _tell_time(self) -> None:
        if self.config & perfdata.TSC:
            self.packets.tsc(self.now)
        if self.config & perfdata.MTC:
            self.packets.tma(*divmod(self.now, MTC_TICKS))
        self.packets.cbr(NOMINAL_RATIO)

    def psb(self, ip: int | None) -> None:
        self._flush()
        if ip is not None:
            self._filler()
        self.synced_at = len(self.packets.data)
        self.packets.psb()
        self._tell_time()
        self.packets.mode_exec(64)
        if ip is not None:
            self.packets.fup(ip)
        self.packets.psbend()
        self._stack.clear()

    def resume(self, ip: int) -> None:
        if self.synced_at is None:
            self.psb(None)
        else:
            self._tell_time()
        self._enable(ip)

    def lose(self, offset: int) -> None:
        """The ring is full at `offset`, and tracing starts afresh."""
        del self.packets.data[offset:]
        self.synced_at, self._bits = None, ""

    def _filler(self) -> None:
        end = self.now + self._random.randint(30, 90)
        for time in sorted({min(end, self.now - self.now % MTC_TICKS + MTC_TICKS), end}):
            if self.config & perfdata.CYC:
                self.packets.cyc(time - self.now)
            if self.config & perfdata.MTC and time % MTC_TICKS == 0:
                self.packets.mtc(time // MTC_TICKS)
            self.now = time


@dataclass
class Thread:
    task: Task
    steps: Iterator[Step]
    ip: int
    free_at: int = START


@dataclass
class Turn:
    """A thread's time on a CPU, and where its packets end."""

    task: Task
    cpu: int
    start: int
    end: int = 0
    last_byte: int = 0
    steps: list[Step] = field(default_factory=list)


class Workload:
    """`pauses` are the times for which a CPU may idle, and `losses` the chance of a full ring."""

    def __init__(self, library: Library, seed: int, *, cpus: int = 2, threads: int = 3,
                 turns: int = 12, steps: int = 300, config: int = TIMED, psb_period: int = 300,
                 pauses: Sequence[int] = (3000,), losses: float = 0, last_cpu_at: int = 0) -> None:
        self.library, self.config = library, config
        self._random = random = Random(seed)
        self.cpus = [Cpu(number, seed + number, config) for number in range(cpus)]
        self.cpus[-1].now += last_cpu_at
        self.threads = [Thread(Task(100 * n, 100 * n), library.run(random), library.labels["main"])
                        for n in range(1, threads + 1)]
        self.turns: list[Turn] = []
        self._psb_period, self._losses = psb_period, losses
        self._records: list[tuple[int, partial[None]]] = []
        self._heads: list[tuple[int, int, int]] = []  # time, CPU, offset
        self._pauses = pauses
        self.take_turns(turns, steps)

    def take_turns(self, turns: int, steps: int) -> None:
        random = self._random
        for _ in range(turns):
            cpu = min(self.cpus, key=lambda each: each.now)
            free = [thread for thread in self.threads if thread.free_at <= cpu.now]
            thread = random.choice(free or self.threads)
            cpu.now = max(cpu.now, thread.free_at)
            self._take_turn(cpu, thread, random.randint(steps // 10, steps))
            cpu.now += random.choice(self._pauses) + random.randrange(1000)

    def at(self, time: int, method: Callable[..., None], **arguments: Any) -> None:
        """Adds a record, by a method of Recording."""
        self._records.append((time, partial(method, time=time, **arguments)))

    def _announce(self, cpu: Cpu, task: Task, head: int, truncated: bool = False) -> None:
        self.at(cpu.now, Recording.announce, task=task, cpu=cpu.number, offset=cpu.announced,
                size=head - cpu.announced, truncated=truncated)
        self._heads.append((cpu.now, cpu.number, head))
        cpu.announced = head

    def _take_turn(self, cpu: Cpu, thread: Thread, count: int) -> None:
        random, data, task = self._random, cpu.packets.data, thread.task
        turn = Turn(task, cpu.number, cpu.now)
        self.at(cpu.now, Recording.switch, cpu=cpu.number, leaving=None, entering=task)
        if not data:
            self.at(cpu.now + 1, Recording.itrace_start, task=task, cpu=cpu.number)
        cpu.now += 500
        cpu.resume(thread.ip)
        for step in islice(thread.steps, count):
            cpu.execute([step])
            turn.steps.append(step)
            thread.ip = step.to
            if step.needs and len(data) - (cpu.synced_at or 0) > self._psb_period:
                cpu.psb(step.to)
            if random.random() < 0.005 and len(data) > cpu.announced:
                self._announce(cpu, task, random.randint(cpu.announced + 1, len(data)))
        lost = random.random() < self._losses
        if lost:
            cpu.lose(random.randint(max(cpu.announced, len(data) - 20), len(data)))
        else:
            cpu.stop(thread.ip)
        cpu.now += 500
        self._announce(cpu, task, len(data), lost)
        self.at(cpu.now + 1, Recording.switch, cpu=cpu.number, leaving=task, entering=None)
        turn.end = thread.free_at = cpu.now = cpu.now + 500
        turn.last_byte = len(data)
        self.turns.append(turn)

    @property
    def end(self) -> int:
        return max(turn.end for turn in self.turns)

    def trace(self, cpu: int) -> bytes:
        return bytes(self.cpus[cpu].packets.data)

    def blank(self, **options: Any) -> Recording:
        return Recording(cpus=len(self.cpus), config=self.config, **options)

    def _start(self, recording: Recording | None) -> Recording:
        recording = recording or self.blank()
        for number, thread in enumerate(self.threads):
            recording.launch(START - MS + 2 * number, thread.task, f"work{number}")
        return recording

    def sideband(self, recording: Recording | None = None) -> Recording:
        """With no trace, and no word of any."""
        recording = self._start(recording)
        for _, write in sorted(self._records, key=lambda record: record[0]):
            if write.func is not Recording.announce:
                write(recording)
        return recording

    def record(self, recording: Recording | None = None, rounds: int = 1) -> Recording:
        """In each round perf drains the records, and then each CPU's trace as it is by then."""
        recording = self._start(recording)
        random = Random(rounds)
        records = sorted(self._records, key=lambda record: record[0])
        times = [time for time, _ in records]
        ends = [*sorted(random.choices(times, k=rounds - 1)), times[-1]]
        tails = [0] * len(self.cpus)
        for begin, end, later in zip([0, *ends], ends, [*ends[1:], ends[-1]]):
            for time, write in records:
                if begin < time <= end:
                    write(recording)
            now = random.choice([end, end, later])
            for cpu, tail in enumerate(tails):
                head = max([tail, *(at for time, n, at in self._heads if n == cpu and time <= now)])
                if head > tail:
                    recording.buffer(now, cpu, tail, self.trace(cpu)[tail:head])
                tails[cpu] = head
            recording.finish_round()
        return recording


class Scripts:
    """Runs `script` on a recording, and gives its lines with single spaces."""

    def __init__(self, auxtrace: Runner, perf: Runner, library: Library, folder: Path) -> None:
        self._auxtrace, self._perf, self._library, self._folder = auxtrace, perf, library, folder
        self.options: list[str | Path] = []

    def load(self, recording: PerfData) -> None:
        self.options = ["-i", recording.write(self._folder / "perf.data"),
                        "--symfs", self._library.sysroot]

    def ours(self, options: str) -> list[str]:
        return script_lines(self._auxtrace("script", *self.options, *shlex.split(options)).stdout)

    def perfs(self, options: str) -> list[str]:
        return script_lines(self._perf("script", *self.options, *shlex.split(options)).stdout)

    def agreed(self, options: str, plain: Callable[[str], str] = str) -> list[str]:
        """`plain` takes out of a line what differs between versions of perf."""
        lines = self.ours(options)
        assert any(lines)
        assert_same([*map(plain, lines)], [*map(plain, self.perfs(options))])
        return lines


def as_in_perf_6_1(line: str) -> str:
    """It gives a frame's offset for its address, and has no column for a branch's speculation."""
    return re.sub(r"(/0/)/-", r"\1", line).replace(f"{BASE:x}"[:-4], "")


def chains(lines: Sequence[str]) -> list[list[str]]:
    """The lines of each sample, where they have call chains."""
    return [sample.split("\n") for sample in re.split(r"\n\n+", "\n".join(lines).strip())]
