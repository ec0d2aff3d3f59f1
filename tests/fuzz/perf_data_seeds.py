"""Recordings in each form. Their zstd blocks are stored, so a mutation reaches the records."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from support import perfdata, sampled
from support.containers import DIR_FORMAT, Container, Kind, name, stored_zstd
from support.fuzz import fields
from support.other_formats import BtsRecording, bts, user_branches
from support.workload import (BASE, PAGE, SAMPLE_AUX, TASK, Library, Recording, Workload,
                              one_thread)


class SmallRecording(Recording):
    """Maps the bare code, so that a seed need not hold the library."""

    def launch(self, time: int, task: perfdata.Task, name: str = "work") -> None:
        self.comm(time, task, name, is_exec=True)
        self.mmap(time + 1, task, "/code", BASE + PAGE, PAGE)


def descriptions(c: Container) -> list[bytes]:
    return [c.record(Kind.ID_INDEX, c.pack("7Q", 1, 1, 0, 1, 11, 77, 0)),
            c.record(Kind.EVENT_TYPE, c.pack("Q", 4) + name("typed")),
            c.record(Kind.EVENT_UPDATE, c.pack("QQ", 2, 1) + name("renamed")),
            c.record(Kind.FINISHED_ROUND)]


def untraced() -> Iterator[tuple[bytes, ...]]:
    for order, kind in ("<", Kind.COMPRESSED), (">", Kind.COMPRESSED2):
        c = sampled.traced(order)
        c.features[2] = c.record(0, c.pack("i20sB3x", -1, b"id", 2) + name("/bin/x"), 1 << 15 | 2)
        c.features[11] = c.pack("I", 2) + c.string("perf") + c.string("record")
        c.features[21] = c.pack("QQ", 2000, 4000)
        records = sampled.samples_and_tasks(c) + descriptions(c) + sampled.rarer_records(c)
        packed = [c.compressed(stored_zstd(b"".join(records)), 500, kind)]
        yield from ((form(each),) for form in (c.file, c.pipe) for each in (records, packed))
        c.features[DIR_FORMAT] = c.pack("Q", 1)
        yield c.file(records[:2]), b"".join(records if order == "<" else packed)


def traced(library: Library) -> Iterator[Recording]:
    work = Workload(library, 1, turns=4, steps=30, losses=0.2)
    for switches in perfdata.Switches.PER_TASK, perfdata.Switches.CPU_WIDE:
        yield work.record(SmallRecording(cpus=2, config=work.config, switches=switches), rounds=2)
    yield work.record(SmallRecording(cpus=2, config=work.config, snapshots=True))
    yield one_thread(library, "tip.pge leaf; tnt t; tip.pgd -", SmallRecording(cpus=0, config=0))

    recording = SmallRecording(cpus=2, config=work.config)
    recording.add_event("cycles", 0, 0, SAMPLE_AUX)
    work.sideband(recording)
    for turn in work.turns[:2]:
        recording.sample(turn.end, turn.task, turn.cpu, turn.steps[-1].to,
                         work.trace(turn.cpu)[:turn.last_byte])
    yield recording

    stored = BtsRecording()
    stored.mmap(1000, TASK, "/code", BASE + PAGE, PAGE)
    stored.trace(5000, TASK, bts(user_branches(work.turns[0].steps)))
    yield stored


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    commands = cycle("sSiDbPfSdIp")
    for parts in untraced():
        for _ in range(2):
            yield fields(next(commands), "", "", *parts)
    for printed in sampled.PRINTS:
        yield fields("s", "", "", sampled.printing(printed))

    library = Library(folder)
    code = next(segment.code for segment in library.binary.segments())
    commands, letters = cycle("sSCcDIp"), cycle(["be", "i10ig4l4", "crxwpe", "i50nsGL"])
    for recording in traced(library):
        for form in recording.write(folder / "perf.data").read_bytes(), recording.pipe():
            for _ in range(2):
                yield fields(next(commands), next(letters), code, form)
