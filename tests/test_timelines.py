"""The two timelines: Perfetto's, read back by protoc, and the page, driven in Chromium."""

import codecs
import json
import os
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass

import pytest
from conftest import ROOT, TIMEOUT_SECONDS
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.utils import is_connectable
from selenium.webdriver.common.keys import Keys

from support import perfdata
from support.binary import shared_library
from support.packets import encode
from support.workload import BASE, LIBRARY, TASK, Recording, Workload, one_thread

FUP_ON_PTW, PTW = 1 << 5, 1 << 12
MARKUP = "</script><b>&"


@pytest.fixture
def export(auxtrace, script, tmp_path):
    """export(FORMAT, OPTION...) exports the loaded recording, and gives the path and stderr."""
    def run(kind, *options):
        path = tmp_path / f"out.{kind}"
        result = auxtrace("export", *script.options, "--format", kind, "-o", path, *options)
        return path, result.stderr
    return run


@pytest.fixture(scope="module")
def work(library):
    return Workload(library, 5, turns=24, steps=1500)


def calls_in(work, name):
    steps = (step for turn in work.turns for step in turn.steps)
    return sum(step.flags == "call" and step.to == work.library.labels[name] for step in steps)


# Perfetto.

@dataclass
class Slice:
    name: str
    start: int
    depth: int
    unseen: str
    end: int = 0


def packets_of(path):
    """Each is a dictionary from the dotted names of its fields to their values."""
    schema = ROOT / "src/export/schema"
    text = subprocess.run(["protoc", "-I", schema, "--decode=aux.perfetto.Trace", "perfetto.proto"],
                          input=path.read_bytes(), stdout=subprocess.PIPE, check=True).stdout
    within = []
    for line in map(str.strip, text.decode().splitlines()):
        if line == "packet {":
            packet = {}
        elif line.endswith("{"):
            within.append(line[:-2])
        elif line != "}":
            name, value = line.split(": ", 1)
            if value[0] == '"':
                value = codecs.escape_decode(value[1:-1])[0].decode()
            packet[".".join([*within, name])] = value
        elif within:
            within.pop()
        else:
            yield packet


class Perfetto:
    """Fails unless the slices are balanced, and all that an event uses was declared before it."""

    def __init__(self, path):
        self.tracks, self.slices, self.instants = {}, defaultdict(list), defaultdict(list)
        names, stacks, times = {}, defaultdict(list), defaultdict(int)
        for packet in packets_of(path):
            if uuid := packet.get("track_descriptor.uuid"):
                assert uuid not in self.tracks
                self.tracks[uuid] = packet
            elif iid := packet.get("interned_data.event_names.iid"):
                names[iid] = packet["interned_data.event_names.name"]
            elif kind := packet.get("track_event.type"):
                uuid, time = packet["track_event.track_uuid"], int(packet["timestamp"])
                track, stack = self.tracks[uuid], stacks[uuid]
                owner = track.get("track_descriptor.name") or int(
                    track["track_descriptor.thread.tid"])
                assert time >= times[uuid]
                times[uuid] = time
                if kind == "TYPE_SLICE_BEGIN":
                    stack.append(Slice(names[packet["track_event.name_iid"]], time, len(stack),
                                       packet.get("track_event.debug_annotations.string_value")))
                    self.slices[owner].append(stack[-1])
                elif kind == "TYPE_SLICE_END":
                    stack.pop().end = time
                else:
                    self.instants[owner].append(packet)
        assert not any(stacks.values())

    def all(self):
        return [(tid, each) for tid, slices in self.slices.items() for each in slices]


@pytest.mark.threaded
def test_slices_are_the_calls_that_ran(auxtrace, script, export, work):
    script.load(work.record())
    path, stderr = export("perfetto", "-j2")
    trace, written = Perfetto(path), path.read_bytes()
    assert stderr == "" and export("perfetto", "-j1")[0].read_bytes() == written
    names = {track.get("track_descriptor.thread.thread_name") for track in trace.tracks.values()}
    assert names == {"work0", "work1", "work2", None}
    for name in "outer", "inner", "leaf":
        slices = [(tid, each) for tid, each in trace.all() if each.name == name]
        assert len(slices) == calls_in(work, name) > 100
        calls = json.loads(auxtrace("calls", name, *script.options, "--json", "--top", 9999).stdout)
        assert sorted((tid, each.start, each.end) for tid, each in slices if not each.unseen) == \
            sorted((call["tid"], call["start_ns"], call["end_ns"]) for call in calls["slowest"])


def test_only_the_shortest_are_folded(script, export, work):
    script.load(work.record())
    whole = Perfetto(export("perfetto")[0]).all()
    for size in 50000, 5000:
        path, stderr = export("perfetto", "--max-size", size)
        trace = Perfetto(path)
        folded, seen, least, unit = re.search(
            r"folds ([\d,]+) of ([\d,]+) calls .* under ([\d.]+) (ns|us)", stderr).groups()
        least = round(float(least) * (1000 if unit == "us" else 1))
        assert size / 2 < path.stat().st_size <= size
        assert trace.all() == [(tid, each) for tid, each in whole if each.end - each.start >= least]
        assert (seen, folded) == (f"{len(whole):,}", f"{len(whole) - len(trace.all()):,}")
        assert trace.instants["auxtrace remarks"][0]["track_event.name"].strip() in stderr


@pytest.mark.parametrize("kind", ["perfetto", "html"])
def test_a_size_that_nothing_fits(auxtrace, script, work, tmp_path, kind):
    script.load(work.record())
    result = auxtrace("export", *script.options, "--format", kind, "--max-size", "100", "-o",
                      tmp_path / "out", check=False)
    assert result.returncode == 1 and "raise --max-size" in result.stderr
    assert not (tmp_path / "out").exists()


GAP = "tip.pge main; tsc 6000; tnt n; ovf; tsc 9000; fup leaf; tsc 9500; tnt t; tip.pgd -"


def test_a_gap_cuts_the_calls_around_it(script, export, library):
    script.load(one_thread(library, GAP))
    slices = Perfetto(export("perfetto")[0]).slices[TASK.tid]
    assert slices[:5] == [Slice("main", 5000, 0, "start and end", 6000),
                          Slice("outer", 5000, 1, "end", 6000),
                          Slice("inner", 5000, 2, "end", 6000),
                          Slice("[gap: overflow]", 6000, 0, None, 9000),
                          Slice("leaf", 9000, 0, "start", 9500)]


def test_ptwrite_values(script, export, library):
    writes = "tip.pge writer; ptw 8 {} ip; fup write1; ptw 4 7 ip; fup write2; tip.pgd -"
    script.load(one_thread(library, "; ".join(writes.format(2**63 + i) for i in range(200)),
                           Recording(config=perfdata.TSC | PTW | FUP_ON_PTW)))
    written = [value for i in range(200) for value in (2**63 + i, 7)]

    def values(path):
        return [int(packet["track_event.debug_annotations.uint_value"])
                for packet in Perfetto(path).instants["PTWRITE"]]

    assert values(export("perfetto")[0]) == written
    path, stderr = export("perfetto", "--max-size", 4000)
    kept = values(path)
    assert kept and kept == written[:len(kept)]
    assert f"leaves out the last {400 - len(kept)} of 400 PTWRITE values" in stderr


def test_calls_deeper_than_perfetto_shows(script, export, library):
    packets = ["tip.pge nested", *["tnt n"] * 600, "tnt t", *["tnt t"] * 50, "tip.pgd -"]
    script.load(one_thread(library, "; ".join(packets)))
    path, stderr = export("perfetto")
    slices = Perfetto(path).slices[TASK.tid]
    assert [each.depth for each in slices] == list(range(500))
    assert "that lie more than 500 deep" in stderr


def test_a_tail_call_lies_inside_the_call_that_it_ends(script, export, tmp_path):
    hops = {f"hop{i}": f"nop; jmp hop{i + 1}" for i in range(11)}
    binary = shared_library(tmp_path / LIBRARY[1:],
                            {"main": "call hop0; call hop11; syscall", **hops, "hop11": "ret"})
    recording = Recording()
    recording.launch(1000, TASK)
    recording.switch(2000, 0, None, TASK)
    recording.trace(90000, TASK, encode("psb; tsc 5000; mode.exec 64; psbend; tip.pge main; "
                                        "tnt tt; tip.pgd -", binary.labels(BASE)), reference=10**9)
    script.load(recording)
    script.options[-1] = tmp_path
    slices = Perfetto(export("perfetto")[0]).slices[TASK.tid]
    assert [(each.name, each.depth) for each in slices if "hop" in each.name] == [
        *((f"hop{i}", min(i, 8) + 1) for i in range(12)), ("hop11", 1)]


def test_with_no_clock_a_slice_lasts_its_instructions(auxtrace, library, tmp_path):
    (tmp_path / "trace").write_bytes(
        library.packets("psb; mode.exec 64; psbend; tip.pge inner; tnt nnt; tip.pgd -"))
    result = auxtrace("export", "--format", "perfetto", "--raw", "pt", "-i", tmp_path / "trace",
                      "--image", f"{library.binary.path}@{BASE:#x}", "-o", tmp_path / "out")
    assert "no clock" in result.stderr
    slices = Perfetto(tmp_path / "out").slices["trace"]
    assert [(each.name, each.start, each.end) for each in slices if each.end > each.start] == [
        ("inner", 0, 10), ("leaf", 3, 7)]


def test_a_clock_that_starts_late(auxtrace, library, tmp_path):
    (tmp_path / "trace").write_bytes(library.packets(
        """psb; mode.exec 64; psbend; tip.pge outer; ovf; fup outer; tnt tt; tsc 5000000; tnt tt
           tsc 5000700; tnt t; tip.pgd -"""))
    result = auxtrace("export", "--format", "perfetto", "--raw", "pt", "-i", tmp_path / "trace",
                      "--image", f"{library.binary.path}@{BASE:#x}", "-o", tmp_path / "out")
    assert "from before the trace's clock started" in result.stderr
    slices = Perfetto(tmp_path / "out").slices["trace"]
    assert slices[0] == Slice("[gap: overflow]", 5000000, 0, None, 5000000)
    assert max(each.end for each in slices) == 5000700


# The page.

class LoopbackService(Service):
    """Selenium says "localhost", which a minimal system has no /etc/hosts to resolve."""

    @property
    def service_url(self):
        return f"http://127.0.0.1:{self.port}"

    def is_connectable(self):
        return is_connectable(self.port, "127.0.0.1")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "remote-debugging-pipe", "window-size=1280,800",
                 *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    service = LoopbackService(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.set_script_timeout(TIMEOUT_SECONDS)
        yield driver


class Page:
    def __init__(self, driver, path):
        self.driver = driver
        driver.get(path.as_uri())

    def __getitem__(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def value(self, expression):
        """Once the charts are drawn."""
        return self.driver.execute_async_script(
            f"requestAnimationFrame(() => requestAnimationFrame(() => arguments[0]({expression})))")

    def picture(self, chart):
        return self.value(f"{chart}.canvas.toDataURL()")

    def table(self):
        return self.value("[...document.querySelectorAll('tbody tr')]"
                          ".map(row => [...row.cells].map(cell => cell.textContent))")

    def point_at(self, chart, x, y):
        """From the top left of the chart."""
        canvas = self[f"#{chart} canvas"]
        actions = ActionChains(self.driver, duration=0)
        return actions.move_to_element_with_offset(canvas, x - canvas.size["width"] // 2,
                                                   y - canvas.size["height"] // 2)

    def tip_at(self, chart, x, y):
        self.point_at(chart, x, y).perform()
        return self["#tip"].text.split("\n")


# The gap shares its pixel with a call before it, and with a long one after it.
NARROW_GAP = "tip.pge main; tsc 5001; tnt n; ovf; tsc 5002; fup leaf; tsc 50000; tnt t; tip.pgd -"
HAS_COLOUR_OF_GAPS = """timeline.canvas.getContext('2d').getImageData(0, 0, 100, 100).data.some(
    (red, i, all) => i % 4 === 0 && red > all[i + 1] + 100)"""


@pytest.mark.slow
def test_the_page(auxtrace, script, export, work, library, browser):
    """One browser takes all the checks, since starting it is most of their cost."""
    script.load(work.record())
    check_data(Page(browser, export("html")[0]), auxtrace, script, export, work)
    check_zoom_and_search(Page(browser, export("html")[0]), work)

    path, stderr = export("html", "--max-size", 45000)
    assert path.stat().st_size <= 45000
    assert re.search(r"folds \S+ of \S+ calls", stderr)[0] in Page(browser, path)["#notes"].text

    recording = one_thread(library, GAP)
    recording.comm(3000, TASK, MARKUP)
    script.load(recording)
    page = Page(browser, export("html")[0])
    assert page.value("timeline.lanes[0].name").startswith(MARKUP)
    assert page.tip_at("timeline", 600, 95)[:2] == ["[gap: overflow]", "3.00 µs, from 1.000 µs"]
    page["[aria-controls=flame]"].click()
    assert page.tip_at("flame", 600, 57)[0] == MARKUP
    assert page.value("document.querySelectorAll('b').length") == 0
    assert page.value("performance.getEntriesByType('resource').length") == 0

    script.load(one_thread(library, NARROW_GAP))
    page = Page(browser, export("html")[0])
    assert page.value(HAS_COLOUR_OF_GAPS)
    assert browser.get_log("browser") == []


def check_data(page, auxtrace, script, export, work):
    stats = json.loads(auxtrace("stats", "--json", *script.options).stdout)
    assert f"{stats['instructions']:,}" in page["#totals"].text
    slices = Perfetto(export("perfetto")[0]).all()
    origin = min(each.start for _, each in slices)
    bars = page.value("""timeline.lanes.flatMap(lane => lane.rows.flatMap((row, depth) =>
        row.labels.map((label, i) => [trace.labels[label].name, depth, row.starts[i], row.ends[i]])
        ))""")
    assert Counter(map(tuple, bars)) == Counter(
        (each.name, each.depth, each.start - origin, each.end - origin) for _, each in slices)

    page["[aria-controls=flame]"].click()
    page["#measure [value=instructions]"].click()
    assert page.value("flame.length") == stats["instructions"]

    page["[aria-controls=functions]"].click()
    page["th:nth-child(3) button"].click()
    rows = [(name, int(calls.replace(",", ""))) for name, _, calls, *_ in page.table()]
    assert rows[:3] == sorted(((name, calls_in(work, name)) for name in ("outer", "inner", "leaf")),
                              key=lambda row: -row[1])
    page["th:first-child button"].click()
    assert [row[0] for row in page.table()] == sorted(name for name, _ in rows)


def check_zoom_and_search(page, work):
    whole, picture = page.value("timeline.length"), page.picture("timeline")
    page["#timeline [name=in]"].click()
    assert page.value("timeline.to - timeline.from") == whole / 2
    assert page.picture("timeline") != picture
    page.point_at("timeline", 600, 300).click_and_hold().move_by_offset(-100, 0).release().perform()
    assert page.value("timeline.from") > whole / 4
    page.driver.execute_script(
        "timeline.canvas.dispatchEvent(new WheelEvent('wheel', {deltaY: -200}))")
    assert page.value("timeline.to - timeline.from") == pytest.approx(whole / 4)
    page["#timeline [name=all]"].click()
    assert page.picture("timeline") == picture

    page["#search"].send_keys("LEA")
    assert page.picture("timeline") != picture
    assert [row[0] for row in page.table()] == ["leaf"]
    page["#search"].send_keys(Keys.ENTER)
    assert page["#matches"].text == f"1 of {calls_in(work, 'leaf'):,}, longest first"
    assert page.value("timeline.to - timeline.from") < whole / 2
