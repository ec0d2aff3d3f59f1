"""The Arm classifiers, against objdump over real code and over random words."""

import os
import random
import re
import struct
import subprocess

import pytest

from conftest import Program

OBJDUMP = {
    "a64": ("aarch64-linux-gnu-objdump", "-maarch64"),
    "a32": ("arm-linux-gnueabihf-objdump", "-marm"),
    "t32": ("arm-linux-gnueabihf-objdump", "-marm", "-Mforce-thumb"),
}
LINE = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t([^\t\n]*)\t?(.*)", re.M)
CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
ANY = f"({CONDITION}|al)?(\\.[nw])?"
IF = f"{CONDITION}(\\.[nw])?"
ALU = "(and|eor|sub|rsb|add|adc|sbc|rsc|orr|mov|bic|mvn|lsl|lsr|asr|ror|rrx)"
LDM = "ldm(ia|ib|da|db|fd)?"

# The first row that matches an instruction's text says what it is.
A64 = [
    (r"b .*", "direct -"),
    (r"bl .*", "direct call"),
    (r"(bc?\.\w+|[ct]bn?z) .*", "conditional -"),
    (r"br(a[ab]z?)? .*", "indirect -"),
    (r"blr(a[ab]z?)? .*", "indirect call"),
    (r"ret(a[ab])? .*", "return -"),
    (r"eret(a[ab])? ", "far -"),
    (r"(svc|hvc|smc) .*", "trap -"),
    (r"(isb|tstart) .*", "barrier -"),
    (r"wf[ei]t? .*", "wait -"),
]
AARCH32 = [
    (rf"(b{IF}|cbn?z) .*", "conditional -"),
    (rf"b{ANY} .*", "direct -"),
    (rf"bl{IF} .*", "conditional call"),
    (rf"bl{ANY} .*", "direct call"),
    (rf"blx{ANY} 0x.*", "exchange call"),
    (rf"blx(ns)?{ANY} .*", "indirect call"),
    (rf"(bx(ns)?{ANY} lr|mov{ANY} pc, lr|pop{ANY} .*pc\}}|ldr{ANY} pc, \[sp\], #\d+)", "return -"),
    (rf"{LDM}{ANY} (sp!?, .*|fp!?, .*sp, (lr, )?)\{{?pc\}}", "return -"),
    (rf"({LDM}{ANY} .*pc\}}\^|{ALU}s{ANY} pc, .*|(rfe\w\w|eret){ANY} .*)", "far -"),
    (rf"((bx|bxj|bxns|tbb|tbh){ANY} .*|{LDM}{ANY} .*pc\}}|({ALU}|ldrt?){ANY} pc, .*)",
     "indirect -"),
    (rf"(svc|hvc|smc){ANY} .*", "trap -"),
    (rf"(isb{ANY} .*|mcr{ANY} 15, 0, r0, cr7, cr5, \{{4\}})", "barrier -"),
    (rf"wf[ei]{ANY} .*", "wait -"),
]


def ours(build, isa, file):
    output = Program(build / "tests/arm_branches", file.parent)(isa, file).stdout
    return dict(line.split(" ", 1) for line in output.splitlines())


def theirs(isa, file):
    """Each instruction that objdump is sure of: its offset, its class or None, and its text."""
    rows = A64 if isa == "a64" else AARCH32
    pattern = re.compile("|".join(f"(?P<_{i}>{row[0]})" for i, row in enumerate(rows)))
    listing = subprocess.run([*OBJDUMP[isa], "-Dz", "-bbinary", file], capture_output=True,
                             check=True, text=True).stdout
    for offset, word, mnemonic, operands in LINE.findall(listing):
        text = f"{mnemonic} {operands}"
        if re.search(r"(?i)undefined|unpredictable|<und>|illegal|\?\?", text):
            continue
        text = re.sub(r"\s*(\t@|//).*", "", text)
        kind = None
        if match := pattern.fullmatch(text):
            kind = rows[int(match.lastgroup[1:])][1]
            is_direct = kind.startswith(("direct", "conditional", "exchange"))
            kind += f" {int(text.split()[-1], 16) & 0xffffffff if is_direct else 0:x}"
        yield offset, kind, f"{word} {text}"


def compare(build, isa, file, least):
    found = ours(build, isa, file)
    expected = list(theirs(isa, file))
    wrong = [(text, found.get(at), kind) for at, kind, text in expected if found.get(at) != kind]
    assert wrong == []
    assert len({kind.split()[0] for _, kind, _ in expected if kind}) >= least


@pytest.mark.slow
@pytest.mark.parametrize("isa, triplet", [("a64", "aarch64-linux-gnu"),
                                          ("t32", "arm-linux-gnueabihf")])
def test_c_library(build, tmp_path, isa, triplet):
    subprocess.run([f"{triplet}-objcopy", "-Obinary", "-j.text", f"/usr/{triplet}/lib/libc.so.6",
                    tmp_path / "text"], check=True)
    os.truncate(tmp_path / "text", 1 << 17)
    compare(build, isa, tmp_path / "text", 5)


@pytest.mark.slow
@pytest.mark.parametrize("isa, snapshot", [("a64", "juno_r1_1"), ("a32", "Snowball"),
                                           ("t32", "TC2")])
def test_kernel(build, corpus, isa, snapshot):
    compare(build, isa, corpus / "coresight" / snapshot / "kernel_dump.bin", 7)


def test_words_near_the_a64_branches(build, tmp_path):
    """Each form, and every word that is one or two bits away from it."""
    forms = [0x14000000, 0x34000000, 0x54000000, 0xd61f0000, 0xd63f081f, 0xd65f0bff, 0xd71f0800,
             0xd69f03e0, 0xd69f0bff, 0xd4000001, 0xd5033fdf, 0xd5233060, 0xd503205f, 0xd5031000]
    words = {form ^ (1 << i | 1 << j) & 0xffffffff
             for form in forms for i in range(33) for j in range(33)}
    (tmp_path / "words").write_bytes(struct.pack(f"<{len(words)}I", *sorted(words)))
    compare(build, "a64", tmp_path / "words", 8)


def test_random_a32_words(build, tmp_path):
    """Half of them name the PC where a result goes."""
    chance = random.Random(1)
    words = [chance.getrandbits(32) | 0xf000 * (i & 1) for i in range(20000)]
    # Where BX and ERET lie, objdump takes a word with wrong should-be bits for an MSR or a CMN.
    words = [word for word in words if word & 0x0fb00000 != 0x01200000]
    (tmp_path / "words").write_bytes(struct.pack(f"<{len(words)}I", *words))
    compare(build, "a32", tmp_path / "words", 6)


def test_every_narrow_t32_word(build, tmp_path):
    """All but IT, which real code covers."""
    words = [word for word in range(0xe800) if word >> 8 != 0xbf or not word & 15]
    (tmp_path / "words").write_bytes(struct.pack(f"<{len(words)}H", *words))
    compare(build, "t32", tmp_path / "words", 6)


# binutils 2.40 knows none. The words are as OpenCSD has them, and each lies at offset 0.
NEWER = {
    "cbgt w1, w2, .+8": (0x74020041, "conditional - 8"),
    "cbeq x1, x2, .-4": (0xf4c23fe1, "conditional - fffffffc"),
    "cbbhi w1, w2, .+1020": (0x74429fe1, "conditional - 3fc"),
    "cbhne w1, w2, .-1024": (0x74e2e001, "conditional - fffffc00"),
    "cblt x1, #63, .+4": (0xf53f8021, "conditional - 4"),
    "retaasppc .-8": (0x5500005f, "return - 0"),
    "retabsppcr x3": (0xd65f0fe3, "return - 0"),
    "texit": (0xd6ff03e0, "far - 0"),
    "autiasppc .-8": (0xf380005f, None),
}


@pytest.mark.parametrize("text", NEWER)
def test_newer_a64(build, tmp_path, text):
    word, expected = NEWER[text]
    (tmp_path / "word").write_bytes(struct.pack("<I", word))
    assert ours(build, "a64", tmp_path / "word").get("0") == expected
