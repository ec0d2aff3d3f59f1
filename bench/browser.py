"""Opens a page in headless Chromium."""

import os
import shutil
import time
from pathlib import Path

from selenium.webdriver import Chrome, ChromeOptions
from selenium.webdriver.chrome.service import Service

from measure import Failure

FLAGS = ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
         "disable-background-networking", "disable-component-update", "window-size=1280,800")
# It answers once a frame has been drawn with the charts in it.
DRAWN = """requestAnimationFrame(() => requestAnimationFrame(
    () => arguments[0](document.querySelectorAll("tbody tr").length)))"""


def load_seconds(page: Path, repeats: int) -> list[float]:
    """Each load is the first of a new browser, whose own start is not counted."""
    options = ChromeOptions()
    options.binary_location = shutil.which("chromium") or "chromium"
    options.arguments.extend(f"--{flag}" for flag in (*FLAGS, *["no-sandbox"] * (not os.geteuid())))
    times = []
    for _ in range(repeats):
        service = Service(shutil.which("chromedriver") or "chromedriver")
        with Chrome(service=service, options=options) as driver:
            start = time.perf_counter()
            driver.get(page.as_uri())
            functions = driver.execute_async_script(DRAWN)
            times.append(time.perf_counter() - start)
        if not functions:
            raise Failure(f"{page.name} shows no functions")
    return times
