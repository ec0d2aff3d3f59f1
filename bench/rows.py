"""The kinds of row in targets.py. Each says what it needs timed, and works out its figures."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean, median

from measure import Command, Runner

Timing = tuple[Command, str]


@dataclass(frozen=True)
class Figure:
    """One line of a table. `basis` gives the measurements that `value` comes from."""

    subject: str
    trace: str
    value: float
    unit: str
    basis: str = ""
    least: float | None = None
    most: float | None = None

    @property
    def met(self) -> bool | None:
        if self.least is not None:
            return self.value >= self.least
        return None if self.most is None else self.value <= self.most

    @property
    def target(self) -> str:
        if self.least is not None:
            return f"at least {self.least:g}{self.unit}"
        return "" if self.most is None else f"at most {self.most:g}{self.unit}"

    @property
    def amount(self) -> str:
        return f"{self.value:.{2 if self.value < 10 else 1}f}{self.unit}"


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


class Row(ABC):
    traces: tuple[str, ...]

    @property
    @abstractmethod
    def title(self) -> str: ...

    def timings(self, trace: str) -> list[Timing]:
        """What must have been timed before figure() is called."""
        return []

    @abstractmethod
    def figure(self, runner: Runner, trace: str) -> Figure: ...

    def figures(self, runner: Runner, traces: Sequence[str]) -> Iterator[Figure]:
        return (self.figure(runner, trace) for trace in traces)


@dataclass(frozen=True)
class Ratio(Row):
    """How many times as fast `ours` is as `baseline`, and the least that is wanted."""

    ours: Command
    baseline: Command
    traces: tuple[str, ...]
    each: float | None = None
    geometric_mean: float | None = None

    @property
    def title(self) -> str:
        return f"{self.ours.label}, against {self.baseline.label}"

    def timings(self, trace: str) -> list[Timing]:
        return [(self.ours, trace), (self.baseline, trace)]

    def figure(self, runner: Runner, trace: str) -> Figure:
        ours, baseline = (median(runner.times[timing]) for timing in self.timings(trace))
        return Figure(self.title, trace, baseline / ours, "×",
                      f"{seconds(ours)} and {seconds(baseline)}", least=self.each)

    def figures(self, runner: Runner, traces: Sequence[str]) -> Iterator[Figure]:
        figures = list(super().figures(runner, traces))
        yield from figures
        if self.geometric_mean and len(figures) == len(self.traces):
            yield Figure(self.title, "geometric mean", geometric_mean(f.value for f in figures),
                         "×", least=self.geometric_mean)


@dataclass(frozen=True)
class Cost(Row):
    """How many times as long `command` takes as `baseline`."""

    command: Command
    baseline: Command
    traces: tuple[str, ...]
    most: float

    @property
    def title(self) -> str:
        return f"Time of {self.command.label}, over that of {self.baseline.label}"

    def timings(self, trace: str) -> list[Timing]:
        return [(self.command, trace), (self.baseline, trace)]

    def figure(self, runner: Runner, trace: str) -> Figure:
        own, baseline = (median(runner.times[timing]) for timing in self.timings(trace))
        return Figure(self.title, trace, own / baseline, "×",
                      f"{seconds(own)} and {seconds(baseline)}", most=self.most)


@dataclass(frozen=True)
class Growth(Row):
    """A command's cost on one trace, over its cost on `base`."""

    command: Command
    traces: tuple[str]
    base: str
    most: float | None


class TimeGrowth(Growth):
    @property
    def title(self) -> str:
        return f"Time of {self.command.label}, over that on `{self.base}`"

    def timings(self, trace: str) -> list[Timing]:
        return [(self.command, trace), (self.command, self.base)]

    def figure(self, runner: Runner, trace: str) -> Figure:
        own, base = (median(runner.times[timing]) for timing in self.timings(trace))
        return Figure(self.title, trace, own / base, "×", f"{seconds(own)} and {seconds(base)}",
                      most=self.most)


class InstructionCost(TimeGrowth):
    @property
    def title(self) -> str:
        return f"Time per instruction of {self.command.label}, over that on `{self.base}`"

    def figure(self, runner: Runner, trace: str) -> Figure:
        own, base = (1e9 * median(runner.times[self.command, name]) / runner.instructions(name)
                     for name in (trace, self.base))
        return Figure(self.title, trace, own / base, "×", f"{own:.2f} ns and {base:.2f} ns",
                      most=self.most)


class MemoryGrowth(Growth):
    @property
    def title(self) -> str:
        return f"Memory of {self.command.label}, over that on `{self.base}`"

    def figure(self, runner: Runner, trace: str) -> Figure:
        own, base = (runner.peak_bytes(self.command, name) / 1e6 for name in (trace, self.base))
        return Figure(self.title, trace, own / base, "×", f"{own:.1f} MB and {base:.1f} MB",
                      most=self.most)


@dataclass(frozen=True)
class Memory(Row):
    """A command's peak anonymous memory on the worst of some traces."""

    command: Command
    traces: tuple[str, ...]
    slow_reader: bool = False
    megabytes: float = 256

    @property
    def title(self) -> str:
        return f"Memory of {self.command.label}" + ", with a slow reader" * self.slow_reader

    def figure(self, runner: Runner, trace: str) -> Figure:
        peak = runner.peak_bytes(self.command, trace, self.slow_reader)
        return Figure(self.title, trace, peak / 1e6, " MB", most=self.megabytes)

    def figures(self, runner: Runner, traces: Sequence[str]) -> Iterator[Figure]:
        peaks = list(super().figures(runner, traces))
        yield Figure(self.title, ", ".join(traces), max(peak.value for peak in peaks), " MB",
                     ", ".join(f"{peak.value:.1f}" for peak in peaks) + " MB", most=self.megabytes)


@dataclass(frozen=True)
class SerialShare(Row):
    """The part of a command's CPU time that more cores could not share. See serial_share.c."""

    command: Command
    traces: tuple[str, ...]
    percent: float | None = None

    @property
    def title(self) -> str:
        return f"Serial share of {self.command.label}"

    def figure(self, runner: Runner, trace: str) -> Figure:
        runs = [runner.phases(self.command, trace) for _ in range(min(runner.repeats, 3))]
        shares = {phase: median(100 * run[phase] / sum(run.values()) for run in runs)
                  for phase in runs[0]}
        serial = 100 - shares.pop("parallel")
        basis = ", ".join(f"{phase} {share:.2f}%" for phase, share in shares.items())
        return Figure(self.title, trace, serial, "%", basis, most=self.percent)


@dataclass(frozen=True)
class PageSize(Row):
    command: Command
    traces: tuple[str, ...]
    most: float

    @property
    def title(self) -> str:
        return f"Size of the page from {self.command.label}"

    def figure(self, runner: Runner, trace: str) -> Figure:
        size = runner.output(self.command, trace).stat().st_size
        return Figure(self.title, trace, size / 1e6, " MB", most=self.most)


class PageLoad(PageSize):
    @property
    def title(self) -> str:
        return "Time for headless Chromium to load and draw the page"

    def figure(self, runner: Runner, trace: str) -> Figure:
        import browser  # Selenium is slow to import, and only this row needs it.

        loads = browser.load_seconds(runner.output(self.command, trace), min(runner.repeats, 3))
        return Figure(self.title, trace, median(loads), " s", most=self.most)
