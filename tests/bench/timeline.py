"""The page's timeline with 1,000,000 events, against one with 10,000.

Both are made-up traces of 100 ranks, in headless Chromium without a GPU, 1,200 pixels wide. The
wheel zooms in 30 notches and out again, one notch a frame. A frame's work is the time from the
notch until its pixels can be read back.
"""

import json
import time
from statistics import median, quantiles

from browser import chromium
from lab import wait_for
from made_reports import add_timeline, sample

SWEEP = """
const canvas = document.querySelector(".timeline canvas");
canvas.scrollIntoView();
const copy = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const frame = () => new Promise(requestAnimationFrame);
return (async () => {
  const times = [];
  for (let notch = 0; notch < 60; notch++) {
    let start;
    requestAnimationFrame(() => (start = performance.now()));
    const deltaY = notch < 30 ? -100 : 100;
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaY, ctrlKey: true, clientX: 600 }));
    await frame();
    copy.drawImage(canvas, 0, 0);
    copy.getImageData(0, 0, 1, 1);
    times.push(performance.now() - start);
  }
  return times;
})();
"""


def write_page(lab, steps):
    folder = lab.folder / str(steps)
    folder.mkdir()
    (folder / "report.json").write_text(json.dumps(add_timeline(sample(), folder, 100, steps)))
    done = lab.popmeter("report", folder / "report.json", "--format", "html")
    assert done.status == 0, done.stderr
    (folder / "page.html").write_text(done.stdout)
    return (folder / "page.html").as_uri()


def measure(bench):
    few, many = write_page(bench.lab, 25), write_page(bench.lab, 2500)
    frames, opening = {few: [], many: []}, {few: [], many: []}
    with chromium() as browser:
        for page in (few, many, many, few, few, many):
            browser.reset()
            start = time.perf_counter()
            browser.open(page)
            wait_for(lambda: browser.text(".shown"))
            opening[page].append(time.perf_counter() - start)
            frames[page] += browser.run(SWEEP)
    bench.figure("opening a page with 1,000,000 events", median(opening[many]), "s")
    bench.figure("a frame's work, median", median(frames[many]), "ms")
    bench.figure("a frame's work, 95th percentile", quantiles(frames[many], n=20)[-1], "ms")
    ratio = median(frames[many]) / median(frames[few])
    bench.figure("a frame's work, against 10,000 events", ratio, "times", at_most=2)
