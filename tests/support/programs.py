"""Random programs, and runs through them.

The programs are never executed. A run picks the outcome of each branch itself, so only the shape
of the code matters.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

from .binary import assemble

# Far enough apart that branches between functions need every width of IP.
REGIONS = (0x7F0000400000, 0x7F0000480000, 0x7F0012340000)
HANDLER_REGION = 0xFFFFFFFF81000000
PLAIN = ("nop", "inc rax", "mov rax, [rbx + rcx * 8 + 0x1234]", "rep movsb", "push rbp",
         "movabs rax, 0xc3c3c3c3c3c3c3c3", "vpaddd ymm0, ymm1, ymm2", "cmovz eax, ebx")
FUNCTIONS = 6


@dataclass(eq=False)
class Instruction:
    """`flags` are perf's if it branches. In `text`, {} stands for the first target."""

    text: str
    flags: str = ""
    targets: list["Instruction"] = field(default_factory=list)
    direct: bool = False
    chance: float = 1.0  # of being taken
    address: int = 0
    following: "Instruction" = field(init=False, repr=False)


class Step(NamedTuple):
    """An instruction of a run. `flags` are empty unless it branched."""

    ip: int
    to: int
    flags: str
    needs: str  # "tnt", "tip" or nothing
    pushes: int  # a return address, or 0


Code = list[Instruction]
T = TypeVar("T")


def _jump(target: Instruction) -> Instruction:
    return Instruction("jmp {}", "jmp", [target], direct=True)


def _call(target: Instruction) -> Instruction:
    return Instruction("call {}", "call", [target], direct=True)


def _conditional(target: Instruction, chance: float) -> Instruction:
    return Instruction("jnz {}", "jcc", [target], chance=chance)


def _return() -> Instruction:
    return Instruction("ret", "return")


class Program:
    """Every cycle in it has a branch that needs a packet, and the main loop never ends.

    `scale` is how long straight runs, chains of direct branches and recursions can get.
    """

    def __init__(self, path: Path, seed: int, scale: int) -> None:
        self._random = Random(seed)
        self._scale = scale
        self._callees: Code = []
        regions: dict[int, list[Code]] = {address: [] for address in REGIONS}
        for _ in range(FUNCTIONS):
            function = self._function()
            self._callees.append(function[0])
            regions[self._random.choice(REGIONS)].append(function)

        main = [*self._straight(), *(part for statement in self._shuffled(self._statements(1))
                                     for part in statement())]
        main += [Instruction("jmp rax", "jmp", [main[0]])]
        regions[REGIONS[0]].append(main)
        self.entry = main[0]

        leaf = [*self._straight(), _return()]
        handler = [*self._straight(), _call(leaf[0]), Instruction("iretq", "iret")]
        regions[HANDLER_REGION] = [handler, leaf]
        self.handler = handler[0]
        self._lay_out(path, {address: [part for function in functions for part in function]
                             for address, functions in regions.items() if functions})

    def _lay_out(self, path: Path, regions: dict[int, Code]) -> None:
        names = {part: f"i{address:x}_{i}"
                 for address, code in regions.items() for i, part in enumerate(code)}
        self.binary = assemble(path, {
            address: "\n".join(f"{names[part]}: {part.text.format(*map(names.get, part.targets))}"
                               for part in code)
            for address, code in regions.items()})
        labels = self.binary.labels()
        for code in regions.values():
            # A region's last instruction never falls through, so any successor will do for it.
            for part, following in zip(code, [*code[1:], code[0]]):
                part.address, part.following = labels[names[part]], following

    def _shuffled(self, things: list[T]) -> list[T]:
        return self._random.sample(things, len(things))

    def _function(self) -> Code:
        is_tail_call = self._callees and self._random.random() < 0.25
        end = _jump(self._random.choice(self._callees)) if is_tail_call else _return()
        return [*self._block(1), end]

    def _block(self, depth: int) -> Code:
        statements = self._random.choices(self._statements(depth), k=self._random.randint(1, 2))
        return [part for statement in statements for part in statement()]

    def _statements(self, depth: int) -> list[Callable[[], Code]]:
        statements: list[Callable[[], Code]] = [
            self._straight, self._long_straight, self._jump_chain, self._call_chain,
            self._recursion, self._zero_length_call, self._system_call]
        if self._callees:
            statements += [self._direct_call, self._indirect_call]
        if depth:
            statements += [self._if_else, self._while, self._switch] * 2
        return statements

    def _straight(self, most: int = 3) -> Code:
        count = self._random.randint(1, most)
        return [Instruction(text) for text in self._random.choices(PLAIN, k=count)]

    def _long_straight(self) -> Code:
        return self._straight(4 * self._scale)

    def _jump_chain(self) -> Code:
        """Direct jumps, forwards and backwards."""
        end = self._straight()
        hops = [end]
        for _ in range(self._random.randint(1, self._scale)):
            hops.append([*self._straight()[1:], _jump(hops[-1][0])])
        return [_jump(hops[-1][0]), *(part for hop in self._shuffled(hops[1:]) for part in hop),
                *end]

    def _call_chain(self) -> Code:
        """Direct calls with no packet between them."""
        end = self._straight()
        code = [_return()]
        for _ in range(self._random.randint(1, self._scale)):
            code = [_call(code[0]), _return(), *code]
        return [_call(code[0]), _jump(end[0]), *code, *end]

    def _recursion(self) -> Code:
        end, leave = self._straight(), _return()
        test = _conditional(leave, 1 / self._scale)
        return [_call(test), _jump(end[0]), test, _call(test), leave, *end]

    def _zero_length_call(self) -> Code:
        pop = Instruction("pop rax")
        return [_call(pop), pop]

    def _system_call(self) -> Code:
        return [Instruction("syscall", "tr end syscall")]

    def _direct_call(self) -> Code:
        return [_call(self._random.choice(self._callees))]

    def _indirect_call(self) -> Code:
        return [Instruction("call rax", "call", self._random.choices(self._callees, k=3))]

    def _if_else(self) -> Code:
        then, otherwise, end = self._block(0), self._block(0), self._straight()
        return [_conditional(otherwise[0], 0.5), *then, _jump(end[0]), *otherwise, *end]

    def _while(self) -> Code:
        end = self._straight()
        test = _conditional(end[0], 0.4)
        return [test, *self._block(0), _jump(test), *end]

    def _switch(self) -> Code:
        end = self._straight()
        arms = [[*self._block(0), _jump(end[0])] for _ in range(3)]
        return [Instruction("jmp rax", "jmp", [arm[0] for arm in arms]),
                *(part for arm in arms for part in arm), *end]

    def run(self, start: Instruction | None = None) -> Iterator[Step]:
        """From the entry it never ends. From the handler it ends before the IRET."""
        at = start or self.entry
        stack: Code = []
        while at.flags != "iret":
            taken = bool(at.flags) and self._random.random() < at.chance
            if at.flags == "return":
                to = stack.pop()
            else:
                to = self._random.choice(at.targets) if taken and at.targets else at.following
            pushes = at.flags == "call" and not (at.direct and to is at.following)
            if pushes:
                stack.append(at.following)
            needs = "tnt" if at.flags == "jcc" else "tip" if at.flags and not at.direct else ""
            yield Step(at.address, to.address, at.flags if taken else "", needs,
                       at.following.address if pushes else 0)
            at = to
