"""What a user gets from `git clone`, `make` and then `make install` or `make deb`."""

import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from conftest import ROOT, TIMEOUT_SECONDS
from support.shells import completed

pytestmark = pytest.mark.slow

NOBODY = pwd.getpwnam("nobody")
USER = {} if os.geteuid() else {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}
WORKLOAD = """
void step(void) {}
int main(void) { for (int i = 0; i < 100; i++) step(); }
"""
RECORDER = """
#include <auxtrace/auxtrace.h>
#include <stdio.h>
int main(int argc, const char **argv) {
    struct aux_live_options live = {sizeof live, argv + 1, .unit = AUX_LIVE_SOFTWARE};
    struct aux_totals totals = {sizeof totals};
    struct aux_trace *trace;
    struct aux_error *error = aux_trace_open_live(&live, NULL, &trace);
    if (error || (error = aux_trace_count(trace, &totals)))
        return fputs(aux_error_message(error), stderr), 1;
    printf("%llu", (unsigned long long)totals.calls);
}
"""


class Home:
    """The folder of a user who is not root. pytest's own folders let nobody else in."""

    def __init__(self, path):
        self.path = path
        os.chown(path, USER.get("user", -1), USER.get("group", -1))
        self.env = {"PATH": "/usr/bin:/bin", "HOME": str(path), "INSTALL_PACKAGES": "no",
                    "LDCONFIG": "true", "CCACHE_DISABLE": "1"}

    def __call__(self, script, sudo=False, **variables):
        result = subprocess.run(["sh", "-ec", script], cwd=self.path, env=self.env | variables,
                                capture_output=True, text=True, timeout=TIMEOUT_SECONDS,
                                **({} if sudo else USER))
        assert result.returncode == 0, f"{script}\n{result.stdout}\n{result.stderr}"
        return result.stdout


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory(prefix="auxtrace-home-") as folder:
        yield Home(Path(folder))


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def clone(home):
    """The tree as it is now, which may have edits, or be no checkout."""
    def unwanted(folder, names):
        return [name for name in names if name.startswith(".git") and name != ".gitignore"
                or Path(folder, name, "meson-info").is_dir()]

    shutil.copytree(ROOT, home.path / "origin", symlinks=True, ignore=unwanted)
    home("chown -R --reference=. origin", sudo=True)
    home("""git -C origin init -q
            git -C origin add .
            git -C origin -c user.name=test -c user.email= commit -qm 'The tree'
            git clone -q "file://$PWD/origin" clone
            rm -r origin""")


def check_use(home, prefix, **variables):
    def run(script):
        return home(script, PATH=f"{prefix}/bin:/usr/bin:/bin", SHARE=f"{prefix}/share",
                    PKG_CONFIG_LIBDIR=f"{prefix}/lib/pkgconfig", LIB=f"{prefix}/lib", **variables)

    assert run("id -u") != "0\n"
    run("auxtrace record --unit software -- ./workload")
    assert json.loads(run("auxtrace calls step --json --strict"))["count"] == 100
    assert run("auxtrace --version") == "auxtrace " + run("pkg-config --modversion auxtrace")

    histogram = run("""cc "$SHARE/doc/auxtrace/examples/branch_histogram.c" \
                           $(pkg-config --cflags --libs auxtrace)
                       LD_LIBRARY_PATH=$LIB ./a.out perf.data""")
    assert {"100", "step"} in [set(line.split()) for line in histogram.splitlines()]

    # Each library finds the plugin by itself. The whole archive is linked, to try all of its needs.
    shared = run("""cc recorder.c $(pkg-config --cflags --libs auxtrace)
                    PATH=/usr/bin LD_LIBRARY_PATH=$LIB ./a.out ./workload""")
    static = run("""cc recorder.c -Wl,--whole-archive -l:libauxtrace.a -Wl,--no-whole-archive \
                        -Wl,--as-needed $(pkg-config --static --cflags --libs auxtrace)
                    ./a.out ./workload""")
    assert int(shared) > 100 and int(static) > 100
    assert "libauxtrace" not in run("readelf --dynamic a.out")

    page = run('zcat -f "$SHARE"/man/man1/auxtrace-record.1* | groff -man -Tascii -P-cbou')
    assert "--unit" in page
    for shell in ("bash", "zsh"):
        folder = Path(tempfile.mkdtemp(dir=home.path))
        assert completed(shell, prefix / "share", folder, ["exp\t"]) == ["export"]


def check_control(home):
    depends = home("dpkg-deb --field auxtrace_*.deb Depends").split(",")
    shipped = home("dpkg-query --listfiles " + " ".join(
        each.split()[0] + ":$(dpkg --print-architecture)" for each in depends))
    needed = set(re.findall(r"NEEDED.*\[(.*)]", home("readelf --dynamic deb/usr/bin/auxtrace")))
    assert "libc.so.6" in needed and needed <= {Path(file).name for file in shipped.split()}
    assert "@" not in home("dpkg-deb --field auxtrace_*.deb Maintainer")
    assert {line.split()[1] for line in home("dpkg-deb -c auxtrace_*.deb").splitlines()} == {
        "root/root"}


def test_from_a_clone_and_from_its_deb(home):
    """It is one test so that there is one build, which is not optimised, to be quick."""
    clone(home)
    home("CFLAGS=-pipe make -C clone MESON_FLAGS=-Dbuildtype=plain")
    home("umask 077; make -C clone install PREFIX=$PWD/prefix", sudo=True)
    assert home('find clone ! -user "$(id -u)"') == ""

    home("make -C clone install DESTDIR=\"$PWD/a stage\"")
    staged = home.path / "a stage/usr/local"
    assert files_under(staged) == files_under(home.path / "prefix")
    assert (staged / "lib/pkgconfig/auxtrace.pc").read_text().startswith("prefix=/usr/local\n")
    home("touch 'a stage/usr/local/lib/other'; make -C clone uninstall DESTDIR=\"$PWD/a stage\"")
    assert files_under(staged) == {"lib/other"}

    home("make -C clone deb; mv clone/build/auxtrace_*.deb .")
    assert home("git -C clone status --porcelain") == ""
    home("rm -rf clone; dpkg-deb --extract auxtrace_*.deb deb")
    check_control(home)

    home('echo "$A" | cc -x c - -o workload; echo "$B" >recorder.c', A=WORKLOAD, B=RECORDER)
    check_use(home, home.path / "prefix")
    home("rm -r prefix", sudo=True)
    check_use(home, home.path / "deb/usr", PKG_CONFIG_SYSROOT_DIR=str(home.path / "deb"))
