"""What `record` takes a function's name, a call and a mapped file to mean."""

import json
import re
import subprocess

import pytest

LIBC = "/lib/x86_64-linux-gnu/libc.so.6"


@pytest.fixture
def compiled(tmp_path):
    def run(name, source, *options, language="c"):
        subprocess.run(["g++" if language == "c++" else "gcc", "-o", tmp_path / name, *options,
                        "-x", language, "-"], input=source, text=True, check=True)
        return tmp_path / name

    return run


@pytest.fixture
def data(tmp_path):
    return tmp_path / "perf.data"


@pytest.fixture
def record(auxtrace, data):
    return lambda *words, check=True: auxtrace("record", "--unit", "software", "-o", data, *words,
                                               check=check)


# The virtual clock gives an instruction 1 ns, so spin() lasts some milliseconds.
CALLS = """
#include <csetjmp>
#include <csignal>
jmp_buf out;
extern "C" {
void spin() { for (volatile int i = 0; i < 1000000; i = i + 1); }
void throws() { throw 1; }
void jumps() { longjmp(out, 1); }
void fast_handler(int) {}
void slow_handler(int) { spin(); }
void catches() { try { throws(); } catch (int) {} spin(); }
void lands() { if (!setjmp(out)) jumps(); spin(); }
void interrupted() { asm("int3"); spin(); }
}
int main() {
    catches();
    lands();
    signal(SIGTRAP, fast_handler);
    interrupted();
    signal(SIGTRAP, slow_handler);
    interrupted();
}
"""


@pytest.mark.parametrize("function, slow", [
    ("throws", False), ("jumps", False), ("fast_handler", False),
    ("catches", True), ("lands", True), ("slow_handler", True),
])
def test_a_call_is_timed_to_its_own_return(record, compiled, function, slow):
    program = compiled("calls", CALLS, language="c++")
    stderr = record("--trigger", function, "--trigger-slower-than", "1ms", "--", program).stderr
    assert ("a call of" in stderr, "never fired" in stderr) == (slow, not slow)


LOADER = """
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
    static char bytes[1 << 20];
    const char *how = words[1], *path = words[2];
    for (int i = 3; i < count; i++) {
        ssize_t size = read(open(words[i], O_RDONLY), bytes, sizeof bytes);
        if (!strcmp(how, "unlink"))
            unlink(path);
        write(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755), bytes, size);
        void *library = dlopen(path, RTLD_NOW);
        ((void (*)(void))dlsym(library, "run"))();
        dlclose(library);
    }
    return unlink(path);
}
"""


@pytest.fixture
def reloading(compiled, tmp_path):
    """reloading(HOW) is a command that runs two builds, with ids aa... and bb..., at one path."""
    builds = [compiled(f"{name}.so",
                       f"void {name}(void) {{ {body} }} void run(void) {{ {name}(); }}",
                       "-shared", "-fPIC", f"-Wl,--build-id=0x{byte * 20}")
              for name, byte, body in [("first", "aa", ""),
                                       ("second", "bb", "for (int i = 0; i < 9; i++);")]]
    return lambda how: (compiled("loader", LOADER), how, tmp_path / "plug.so", *builds)


@pytest.mark.parametrize("how", ["unlink", "overwrite"])
def test_each_build_of_a_replaced_library_decodes(auxtrace, record, reloading, data, how):
    record("--", *reloading(how))
    assert json.loads(auxtrace("stats", "--json", "-i", data).stdout)["gaps"] == []
    lines = auxtrace("script", "-i", data, "--itrace=b", "-F", "ip,sym").stdout
    assert list(dict.fromkeys(re.findall(r"\b(?:first|second)\b", lines))) == ["first", "second"]


def test_a_mapping_has_its_own_build_id_with_no_cache(perf, record, reloading, data):
    record("-N", "--", *reloading("unlink"))
    lines = perf("script", "-i", data, "--no-itrace", "--show-mmap-events").stdout
    assert re.findall(r"<(\w+)>.*/plug\.so", lines) == ["aa" * 20, "bb" * 20]


@pytest.mark.parametrize("option, text", [
    ("--trigger", f"strlen@{LIBC}"),
    ("--trigger", f"memcpy@{LIBC}"),  # An older version of it is a plain function.
    ("--filter", f"filter strlen #1 @ {LIBC}"),
    ("--filter", f"filter abort / strlen @ {LIBC}"),
])
def test_an_ifunc_is_refused(record, option, text):
    result = record(option, text, "--", "true", check=False)
    assert result.returncode == 2
    assert re.search("is an IFUNC.*name the implementation.*or a caller", result.stderr)


def test_a_cold_part_is_not_a_second_function(record, compiled):
    source = """__attribute__((noipa)) int thrower(int n) { if (n > 5) throw n; return n; }
                int main(int count, char **) { return thrower(count - 1); }"""
    program = compiled("cold", source, "-O2", language="c++")
    assert b"_Z7throweri.cold" in program.read_bytes()
    assert "snapshot at the trigger" in record("--trigger", "thrower", "--", program).stderr


def test_the_filter_in_the_help_works(auxtrace, record):
    words = " ".join(auxtrace("record", "--help").stdout.split())
    assert "warning" not in record("--filter", re.search("'(tracestop .*?)'", words)[1], "--",
                                   "true").stderr


@pytest.mark.parametrize("option, text", [("--trigger", "usleep@libc.so.6"),
                                          ("--filter", "tracestop exit @ libc.so.6")])
def test_a_bare_library_name_gets_advice(record, option, text):
    result = record(option, text, "--", "true", check=False)
    assert result.returncode == 2 and "give its full path" in result.stderr


@pytest.mark.parametrize("style, options, warnings", [("none", [], 1), ("none", ["-N"], 0),
                                                      ("sha1", [], 0)])
def test_a_missing_build_id_is_told_once(record, compiled, style, options, warnings):
    program = compiled("plain", "int main(void) {}", f"-Wl,--build-id={style}")
    stderr = record(*options, "--", "sh", "-c", f"{program}; {program}").stderr
    assert len(re.findall("plain has no build id.*-Wl,--build-id", stderr)) == warnings
