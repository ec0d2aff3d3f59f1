"""The traces that are timed: those of the corpus, and those that the benchmark records."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# The input and the binaries of each trace, within the corpus.
CORPUS = {
    name: (f"pt-model/{name}.data", "pt-model/sysroot")
    for name in ("xz", "python", "cc1", "mix", "ls", "python-bare")
} | {"exact-match": ("coresight/bugfix-exact-match", "/")}


@dataclass(frozen=True)
class Ledger:
    """A run of ledger.c under the software unit."""

    compiler: str
    arguments: str
    options: str = ""

    def record(self, auxtrace: Path, output: Path) -> int:
        """Returns the plugin's own count of the instructions."""
        program, counts = output.with_suffix(""), output.with_suffix(".counts")
        subprocess.run([*self.compiler.split(), "-O2", "-D_GNU_SOURCE", "-o", program,
                        Path(__file__).with_name("ledger.c"), "-lm"], check=True)
        subprocess.run([auxtrace, "record", "--unit", "software", "-q", *self.options.split(),
                        "-o", output, "--", program, *self.arguments.split()],
                       stdout=subprocess.DEVNULL, check=True,
                       env={"PATH": os.environ["PATH"], "HOME": str(output.parent),
                            "AUXTRACE_PLUGIN_COUNTS": str(counts)})
        return sum(int(line.split()[-1]) for line in counts.read_text().splitlines())


X86, ARM = "x86_64-linux-gnu-gcc", "aarch64-linux-gnu-gcc"
SHORT_ROUNDS = f"{X86} -DSALES=16"
# As in mix: full TNTs, and a CYC before each packet. With no threshold, each TNT has one branch.
LIKE_MIX = "-e intel_pt/cyc,cyc_thresh=1/u"
RECORDED = {
    "ledger": Ledger(ARM, "51"),
    "ledger-10x": Ledger(ARM, "510"),
    "ledger-pt": Ledger(X86, "51"),
    "ledger-pt-10x": Ledger(X86, "510"),
    "crowd": Ledger(SHORT_ROUNDS, "2 1000", f"{LIKE_MIX} --virtual-cpus 64"),
    "alone": Ledger(SHORT_ROUNDS, "2000", LIKE_MIX),
}
ALL = (*CORPUS, *RECORDED)


def build_folder() -> Path:
    return Path(os.environ.get("AUXTRACE_BUILD", "build")).resolve()


def corpus_folder() -> Path:
    if not os.environ.get("AUXTRACE_CORPUS"):
        sys.exit("bench: it needs the traces of pt-model.tar.zst and coresight.tar.zst, which are "
                 "not part of this repository.\nIf you have those archives, name their folder: "
                 "make bench TRACES=FOLDER")
    return Path(os.environ["AUXTRACE_CORPUS"]).resolve()
