"""The programs in tests/planted, built and recorded with the software unit."""

import json
import resource
import subprocess
from pathlib import Path
from typing import Any

from .flow import Runner

FOLDER = Path(__file__).parent.parent / "planted"
COMPILERS = {"x86_64": "gcc", "aarch64": "aarch64-linux-gnu-gcc"}


class Planted:
    def __init__(self, auxtrace: Runner, folder: Path, source: str, arch: str, *flags: str) -> None:
        self._auxtrace, self._folder = auxtrace, folder
        self._lines = (FOLDER / source).read_text().splitlines()
        self.program = folder / Path(source).stem
        # By a relative path, as in most builds.
        subprocess.run([COMPILERS[arch], "-g", "-Wl,-z,now", *flags, "-o", self.program,
                        Path(FOLDER.name, source)], cwd=FOLDER.parent, check=True)

    def record(self, name: str, *arguments: str, options: tuple[str, ...] = ()) -> Path:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        data = self._folder / f"{name}.data"
        self._auxtrace("record", "--unit", "software", "--no-buildid-cache", *options, "-o", data,
                       "--", self.program, *arguments, check=False)
        return data

    def line(self, comment: str) -> int:
        """The number of the one line that has this comment."""
        [number] = (n for n, line in enumerate(self._lines, 1) if f"/* {comment} */" in line)
        return number

    def json(self, *arguments: str | Path) -> Any:
        return json.loads(self._auxtrace(*arguments, "--json").stdout)
