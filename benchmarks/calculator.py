"""The calculator in Chromium: its size, its agreement with Python, and how quickly it answers.

python benchmarks/calculator.py [MODEL.hlpl ...]

With no models named, it trains one under each protocol, one with competing events and one of visits, and adds those
that come with HLPL. It exits 1 if a target is missed.
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from calculator_agreement import against_bedside, against_predict
from playwright.sync_api import sync_playwright

import hlpl_core as hlpl
from hlpl_core.locations import bundled_models
from hlpl_core.model.model import Model
from hlpl_core.protocols import NAMES

PATIENTS = 500
WORDED_PATIENTS = 40
TOLERANCE = 1e-6
MOST_MILLISECONDS = 50
# Changes a box again and again, each time to a laid-out estimate; then gives the wait for the reasons.
_CHANGES = """async () => {
  const enter = (box, value) => {
    box.value = value;
    box.dispatchEvent(new Event(box.options ? "change" : "input"));
    return document.querySelector(".estimate");
  };
  const two = (box) => (box.options ? [box.options[1].value, box.options[2].value] : [+box.value + 1, box.value]);
  const boxes = [...document.querySelectorAll("#form input[type=text]"), ...document.querySelectorAll("#form select")];
  const box = boxes.find((one) => two(one).map((value) => enter(one, value)).every(Boolean));
  const values = two(box);
  for (const kind of ["input", "change"]) box.addEventListener(kind, () => document.body.getBoundingClientRect());
  for (let change = 0; change < 30; change++) {
    await new Promise((resolve) => setTimeout(resolve));
    if (!enter(box, values[change % 2])) throw new Error("There was no estimate to time.");
  }
  const began = performance.now();
  while (document.querySelector("[aria-busy=true]")) await new Promise((resolve) => setTimeout(resolve));
  return performance.now() - began;
}"""


def timed_changes(browser: Any, page: Any) -> tuple[list[float], float]:
    """Milliseconds: of the processor for each answer, by Chromium's own trace; and of waiting for the last reasons."""
    browser.start_tracing(page=page, categories=["devtools.timeline"])
    reasons = page.evaluate(_CHANGES)
    events = [event for event in json.loads(browser.stop_tracing())["traceEvents"] if event["name"] == "EventDispatch"]
    return [event["tdur"] / 1000 for event in events if event["args"]["data"]["type"] in ("input", "change")], reasons


def models() -> Iterator[tuple[str, Model]]:
    for path in sys.argv[1:] or bundled_models().values():
        yield Path(path).stem, hlpl.load_model(path)
    if len(sys.argv) == 1:
        for name in NAMES:
            yield name, hlpl.fit(hlpl.demo_cohort("transplant" if name == "transplant" else "simulated"), name)
        for name in ("competing", "visits"):
            yield name, hlpl.fit(hlpl.demo_cohort(name))


def meets_targets(browser: Any, name: str, model: Model, folder: Path) -> bool:
    path = folder / f"{name}.html"
    hlpl.write_calculator(model, path)
    page = browser.new_page()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.get_by_role("button", name="Show an example").click()
    answers, reasons = timed_changes(browser, page)
    agreement = against_predict(page, 0, model, PATIENTS)
    disagreements = agreement.disagreements + against_bedside(page, 0, model, WORDED_PATIENTS, reasons=2)
    page.close()
    usual = np.median(answers)
    slow = max(answers)
    print(
        f"| {name} | {len(model.inputs)} | {path.stat().st_size / 1e6:.2f} | {agreement.largest_gap:.0e} "
        f"| {agreement.refused} | {len(disagreements)} | {usual:.0f} | {slow:.0f} | {reasons:.0f} "
        f"| {len(requests) - 1} |",
        *disagreements[:3],
        sep="\n",
        flush=True,
    )
    return not disagreements and agreement.largest_gap < TOLERANCE and slow < MOST_MILLISECONDS and len(requests) == 1


if __name__ == "__main__":
    print(
        f"| Model | Inputs | MB | Largest gap | Refused, of {PATIENTS} | Disagreements | Answer, ms | Slowest "
        "| Reasons, ms | Requests |\n" + "|---" * 10 + "|"
    )
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as temporary:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        met = [meets_targets(chromium, name, model, Path(temporary)) for name, model in models()]
    sys.exit(not all(met))
