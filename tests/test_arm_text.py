"""The insn, insnlen and disasm columns for Arm code, against objdump."""

import re
import subprocess

LISTED = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+?) *\t(\S+)", re.M)
PRINTED = re.compile(r"^ *([0-9a-f]+) ilen: (\d) insn: ([0-9a-f ]+)\t\t(.*)", re.M)

PROGRAM = """
    .globl _start
_start:
    adr x1, 1f
    ldadd x0, x2, [sp]
    bl 1f
    mov x0, 0
    mov x8, 93
    svc 0
1:  ldr x0, [sp, 8]
    ret
"""


def printed(auxtrace, *options):
    output = auxtrace("script", *options, "--itrace=i1i", "-F", "ip,insnlen,insn,disasm").stdout
    return [(int(ip, 16), int(size), bytes.fromhex(data), text)
            for ip, size, data, text in PRINTED.findall(output)]


def listed(*command):
    """The bytes and the mnemonic at each address."""
    output = subprocess.check_output(command, text=True)
    return {int(ip, 16): (b"".join(bytes.fromhex(part)[::-1] for part in words.split()), mnemonic)
            for ip, words, mnemonic in LISTED.findall(output)}


def test_a64(auxtrace, tmp_path):
    program, data = tmp_path / "program", tmp_path / "perf.data"
    subprocess.run(["aarch64-linux-gnu-gcc", "-march=armv8.1-a", "-nostdlib", "-static",
                    "-xassembler", "-", "-o", program], input=PROGRAM, text=True, check=True)
    auxtrace("record", "-o", data, "--", program)
    code = listed("aarch64-linux-gnu-objdump", "-d", program)
    lines = printed(auxtrace, "-i", data)
    assert [line[1:3] for line in lines] == [(4, code[line[0]][0]) for line in lines]
    callee = min(code) + 24
    assert [line[3] for line in lines[:5]] == [
        f"adr x1, #{callee:#x}", ".inst 0xf82003e2", f"bl #{callee:#x}", "ldr x0, [sp, #8]", "ret"]
    assert "ldr x0, [sp, #8]" in auxtrace("script", "-i", data, "--insn-trace=disasm").stdout


def test_t32_has_the_conditions_of_it_blocks(auxtrace, corpus):
    folder = corpus / "coresight/TC2"
    lines = printed(auxtrace, "-i", folder, "--cpu", "0")
    code = listed("arm-linux-gnueabihf-objdump", "-D", "-bbinary", "-marm", "-Mforce-thumb",
                  "--adjust-vma=0xc0008000", folder / "kernel_dump.bin")
    assert [line[1:3] for line in lines] == [(len(code[line[0]][0]), code[line[0]][0])
                                             for line in lines]

    def condition(mnemonic):
        mnemonic = mnemonic.split(".")[0].replace("hs", "cs").replace("lo", "cc")
        return mnemonic[-2:] if re.search("..(eq|ne|cs|cc|hi|ge|lt|gt|le)$", mnemonic) else None

    conditions = [condition(line[3].split()[0]) for line in lines]
    assert conditions == [condition(code[line[0]][1]) for line in lines]
    assert sum(map(bool, conditions)) > 100
