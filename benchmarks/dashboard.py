"""The dashboard's waits, as a user has them: `python -m benchmarks.dashboard`. It needs headless Chromium."""

import shutil
from collections import defaultdict
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.queries import QUERIES, REPEATS, TARGETS, run_large_job
from benchmarks.service import private_service
from seqwarp import Client

_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_ROWS, _PICTURE = ".rows[aria-busy=false] td", "figure img"

# Timed in the page, since Playwright's own waits poll too seldom.
_CLICK_AND_TIME = """(element, selectors) => {
    const start = performance.now();
    element.click();
    return Promise.all(selectors.map(async (selector) => {
        while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
        return performance.now() - start;
    }));
}"""
_FIRST_PAINT = """() => new Promise((resolve) => new PerformanceObserver((list) => {
    for (const paint of list.getEntriesByName("first-contentful-paint")) resolve(paint.startTime);
}).observe({ type: "paint", buffered: true }))"""


def visit(page: Page) -> dict[str, float]:
    page.goto("/")
    paint = page.evaluate(_FIRST_PAINT)
    rows, picture = page.locator("td a").first.evaluate(_CLICK_AND_TIME, [_ROWS, _PICTURE])
    (last,) = page.get_by_label("Last page").evaluate(_CLICK_AND_TIME, [_ROWS])
    return {"first paint": paint, "first page": rows, "last page": last, "picture": picture}


def main() -> None:
    waits = defaultdict(list)
    with private_service(None) as address, Client(*address) as client, sync_playwright() as driver:
        run_large_job(client)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium-headless-shell"), args=_FLAGS)
        for _ in range(REPEATS):
            with browser.new_context(base_url=address.url) as context:  # with an empty cache
                context.request.post("/v1/session", data={"key": address.key})
                for name, milliseconds in visit(context.new_page()).items():
                    waits[name].append(milliseconds)
    print(f"{QUERIES * TARGETS:,} alignments; the median of {REPEATS} visits")
    for name, times in waits.items():
        print(f"{name}: {median(times):.0f} ms")


if __name__ == "__main__":
    main()
