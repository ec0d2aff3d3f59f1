"""A model of the trace unit: it writes the packets for a run, and notes the flow they prove."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from .flow import Branch, Flow, Gap
from .packets import Packets
from .programs import Step

RETURN_STACK_DEPTH = 64
SHORT_TNT_BITS, LONG_TNT_BITS = 6, 47


@dataclass(frozen=True)
class Options:
    compress_returns: bool = True
    defer_tips: bool = False
    long_tnt: bool = False
    timing: bool = False
    most_pads: int = 0


class Tracer:
    def __init__(self, options: Options, seed: int) -> None:
        self.packets = Packets()
        self.flow = Flow()
        self._options = options
        self._random = Random(seed)
        self._bits = ""
        self._deferred: list[int] = []
        self._stack: deque[int] = deque(maxlen=RETURN_STACK_DEPTH)
        self._proven = 0  # how many events of the flow the packets so far vouch for
        self._mtc = 0

    def start(self, ip: int) -> None:
        self.psb(None)
        self.packets.mode_exec(64)
        self._enable(ip)

    def stop(self, ip: int) -> None:
        """An interrupt before `ip`, into a kernel that is not traced."""
        self._flush()
        self._ip_packet("fup", ip)
        self._ip_packet("tip_pgd", None)
        self._prove(Branch("tr end async", ip, 0))

    def hidden_interrupt(self, ip: int) -> None:
        self.stop(ip)
        self._enable(ip)

    def interrupt(self, ip: int, handler: list[Step]) -> None:
        self._flush()
        self._ip_packet("fup", ip)
        self._ip_packet("tip", handler[0].ip)
        self._prove(Branch("hw int", ip, handler[0].ip))
        self.execute([*handler, Step(handler[-1].to, ip, "iret", "tip", 0)])

    def psb(self, ip: int | None) -> None:
        self._flush()
        self.packets.psb()
        if self._options.timing:
            self._mtc += 1
            self.packets.tsc(1000 * self._mtc)
            self.packets.tma(self._mtc, 0)
            self.packets.cbr(20)
        self.packets.mode_exec(64)
        if ip is not None:
            self.packets.fup(ip)
        self.packets.psbend()
        self._stack.clear()
        self._prove()

    def overflow(self, resume_ip: int) -> None:
        self._flush()
        self.packets.ovf()
        self.packets.fup(resume_ip)
        self._stack.clear()
        del self.flow.events[self._proven:]
        self._prove(Gap("overflow"), Branch("tr strt", 0, resume_ip))

    def execute(self, steps: Iterable[Step]) -> None:
        events = self.flow.events
        for step in steps:
            events.append(step.ip)
            if step.flags == "tr end syscall":
                self._system_call(step)
                continue
            if step.flags:
                events.append(Branch(step.flags, step.ip, step.to))
            if step.pushes:
                self._stack.append(step.pushes)
            if step.needs:
                self._branch(step)
                self._prove()

    def _prove(self, *events: Branch | Gap) -> None:
        self.flow.events += events
        self._proven = len(self.flow.events)

    def _enable(self, ip: int) -> None:
        self._ip_packet("tip_pge", ip)
        self._prove(Branch("tr strt", 0, ip))

    def _system_call(self, step: Step) -> None:
        self._flush()
        self._ip_packet("tip_pgd", None)
        self._prove(Branch(step.flags, step.ip, 0))
        self._enable(step.to)

    def _branch(self, step: Step) -> None:
        is_return = step.flags == "return"
        is_expected = is_return and self._stack and self._stack.pop() == step.to
        if step.needs == "tnt" or (is_expected and self._options.compress_returns):
            self._bits += "t" if step.flags else "n"
            if len(self._bits) == (LONG_TNT_BITS if self._options.long_tnt else SHORT_TNT_BITS):
                self._flush()
        elif self._options.defer_tips and self._bits and not is_return:
            # A return's TIP is never deferred: the return would seem to own the next bit.
            self._deferred.append(step.to)
        else:
            self._flush()
            self._ip_packet("tip", step.to)

    def _flush(self) -> None:
        if self._bits:
            self._filler()
            if len(self._bits) > SHORT_TNT_BITS:
                self.packets.tnt_long(self._bits)
            else:
                self.packets.tnt(self._bits)
        for ip in self._deferred:
            self._ip_packet("tip", ip)
        self._bits, self._deferred = "", []

    def _ip_packet(self, name: str, ip: int | None) -> None:
        """Mostly in the shortest form, but a CPU may choose a longer one."""
        self._filler()
        widths: list[int | None] = [None]
        if ip is not None:
            widths = [*(w for w in (16, 32, 48) if ip >> w == self.packets.last_ip >> w), None, 64]
        width = widths[0] if self._random.random() < 0.8 else self._random.choice(widths)
        getattr(self.packets, name)(ip, width)

    def _filler(self) -> None:
        random = self._random
        if self._options.most_pads:
            self.packets.pad(random.randint(0, self._options.most_pads))
        if self._options.timing:
            if random.random() < 0.2:
                self._mtc += 1
                self.packets.mtc(self._mtc)
            self.packets.cyc(1 + random.getrandbits(random.choice((3, 3, 10, 18))))
