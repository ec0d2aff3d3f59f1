"""The running kernel's vdso, and a way through it according to objdump."""

import re
import subprocess
from pathlib import Path
from random import Random

from .binary import Binary
from .programs import Step

DISASSEMBLY = re.compile(r"^ *([0-9a-f]+):\t(?:(?:bnd|notrack|repz|cs|ds) )*(\S+) *(\S*)", re.M)
TRAPS = {"syscall", "int3", "ud2", "hlt", "(bad)"}


def dump_vdso(path: Path) -> Binary:
    span = re.search(r"^(\w+)-(\w+) .*\[vdso\]$", Path("/proc/self/maps").read_text(), re.M)
    assert span, "this kernel maps no vdso"
    start, end = int(span[1], 16), int(span[2], 16)
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(start)
        path.write_bytes(memory.read(end - start))
    return Binary(path)


def add_to_cache(home: Path, name: str, binary: Binary) -> None:
    """File it under its build id in ~/.debug, as `perf record` does."""
    build_id = binary.build_id().hex()
    folder = home / ".debug" / name.lstrip("/") / build_id
    folder.mkdir(parents=True)
    (folder / ("vdso" if name == "[vdso]" else "elf")).write_bytes(binary.path.read_bytes())
    link = home / ".debug" / ".build-id" / build_id[:2] / build_id[2:]
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(Path("../..") / folder.relative_to(home / ".debug"))


def path_through(vdso: Binary, function: str, base: int, return_address: int) -> list[Step]:
    """The longest of many random ways from the function's entry to its return."""
    def objdump(option: str) -> str:
        return subprocess.run(["objdump", option, "--no-show-raw-insn", "-Mintel", vdso.path],
                              stdout=subprocess.PIPE, text=True, check=True).stdout

    entry = next(int(line.split()[0], 16) for line in objdump("-T").splitlines()
                 if line.endswith(f" {function}"))
    rows = [(base + int(at, 16), name, operand)
            for at, name, operand in DISASSEMBLY.findall(objdump("-d"))]
    code = {at: (name, operand, following)
            for (at, name, operand), (following, _, _) in zip(rows, rows[1:] + [(0, "", "")])}

    def attempt(random: Random) -> list[Step]:
        steps: list[Step] = []
        stack, ip = [return_address], base + entry
        while stack:
            name, operand, following = code.get(ip, ("(bad)", "", 0))
            is_branch = name == "call" or name.startswith("j")
            is_direct = re.fullmatch("[0-9a-f]+", operand)
            if name in TRAPS or (is_branch and not is_direct) or len(steps) > 500:
                return []
            target = base + int(operand, 16) if is_branch else 0
            if name == "ret":
                step = Step(ip, stack.pop(), "return", "tip", 0)
            elif name == "call":
                stack.append(following)
                step = Step(ip, target, "call", "", following)
            elif name == "jmp":
                step = Step(ip, target, "jmp", "", 0)
            elif is_branch and random.random() < 0.5:
                step = Step(ip, target, "jcc", "tnt", 0)
            else:
                step = Step(ip, following, "", "tnt" if is_branch else "", 0)
            steps.append(step)
            ip = step.to
        return steps

    return max((attempt(Random(seed)) for seed in range(300)), key=len)
