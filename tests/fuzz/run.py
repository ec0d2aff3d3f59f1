"""Runs libFuzzer targets on their seeds. README.md says how."""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
TARGETS = sorted(path.name.removesuffix("_seeds.py") for path in HERE.glob("*_seeds.py"))
FLAGS = ["-seed=1", "-max_len=65536", "-timeout=60", "-rss_limit_mb=2048", "-malloc_limit_mb=1024",
         "-print_final_stats=1"]
LINES_OF_A_REPORT = 80


def write_seeds(name: str, build: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seeds = importlib.import_module(f"{name}_seeds").seeds(Path(scratch), build)
        for number, seed in enumerate(seeds):
            (folder / f"seed-{number}").write_bytes(seed)


def fuzz(name: str, build: Path, limit: str) -> bool:
    """The inputs that it found, and any that failed, stay in the build folder."""
    home = build / "fuzzing" / name
    (home / "corpus").mkdir(parents=True, exist_ok=True)
    write_seeds(name, build, home / "corpus")
    with tempfile.TemporaryDirectory() as scratch:
        result = subprocess.run(
            [build / "tests/fuzz" / name, *FLAGS, limit, f"-artifact_prefix={home}/",
             home / "corpus"],
            cwd=scratch, env={**os.environ, "HOME": scratch}, stderr=subprocess.PIPE, text=True,
            errors="replace")
    (home / "log").write_text(result.stderr)
    lines = result.stderr.splitlines()
    shown = lines[-LINES_OF_A_REPORT:] if result.returncode else [
        line for line in lines if "\tDONE" in line]
    print(f"{name}:", "\n".join(shown), flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--target", action="append", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--runs", type=int, help="for each target, in place of a time")
    options = parser.parse_args()
    limit = (f"-max_total_time={options.seconds}" if options.runs is None
             else f"-runs={options.runs}")

    sys.path.append(str(HERE.parent))
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.environ["LSAN_OPTIONS"] = f"suppressions={HERE.parent}/leaks.supp:print_suppressions=0"
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda name: fuzz(name, options.build.resolve(), limit),
                               options.target or TARGETS))
    print(f"{passed.count(True)} passed, {passed.count(False)} failed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
