"""The check of `make lint` that folders include only from the rows above them."""

import subprocess
import sys

import pytest

from conftest import ROOT


def check(top, source, include):
    for name in ("base/a.h", "data/a.h", "sink/a.h", "decode/pt/a.h", "decode/etm/a.h", source):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).touch()
    (top / source).write_text(f"#include <stdio.h>\n#include {include}\n")
    return subprocess.run([sys.executable, ROOT / "scripts/check_layers.py", top],
                          capture_output=True, text=True)


@pytest.mark.parametrize("source, include", [
    ("data/b.c", '"base/a.h"'),
    ("data/b.c", '"data/a.h"'),
    ("session/b.c", '"decode/pt/a.h"'),
    ("api/b.c", "<auxtrace/trace.h>"),
])
def test_allowed(tmp_path, source, include):
    result = check(tmp_path, source, include)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("source, include, complaint", [
    ("base/b.c", '"data/a.h"', "base/b.c:2: data/a.h"),
    ("base/b.c", '"../data/a.h"', "base/b.c:2: data/a.h"),
    ("data/b.c", "<sink/a.h>", "data/b.c:2: sink/a.h"),
    ("decode/pt/b.c", '"decode/etm/a.h"', "decode/pt/b.c:2: decode/etm/a.h"),
    ("base/b.c", '"data/generated.h"', "base/b.c:2: data/generated.h"),
    ("base/b.c", '"generated.h"', "base/b.c:2: generated.h"),
    ("base/b.c", "HEADER", "base/b.c:2: HEADER"),
    ("base/b.c", "<auxtrace/trace.h>", "base/b.c:2: api/auxtrace/trace.h"),
    ("stray/b.c", '"base/a.h"', "stray/b.c: its folder is in no row"),
])
def test_refused(tmp_path, source, include, complaint):
    result = check(tmp_path, source, include)
    assert result.returncode == 1
    assert complaint in result.stderr
