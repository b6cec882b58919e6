"""What a user waits for in the workbench, timed in Chromium against a real JupyterLab.

Every slider move takes a new seed, so no result is reused. The page's own clock does the timing.
"""

import tempfile

import pandas as pd

from benchmarks.lab import jupyter_lab

CELL = "import evo_lib as evo\nbench = evo.Workbench()\nbench"
WATCH = """() => {
    window.seen = [];
    const note = what => seen.push([what, performance.now()]);
    addEventListener('mouseup', () => note('released'), true);
    addEventListener('mousemove', event => event.buttons && note('dragged'), true);
    const loaded = event => event.target.matches('.evo-picture') && note('frame');
    document.addEventListener('load', loaded, true);
    const texts = {};
    new MutationObserver(() => {
        for (const part of ['.evo-status', '.evo-page p', '.evo-test']) {
            const text = document.querySelector(part)?.textContent;
            if (text && text != texts[part]) note(texts[part] = text);
        }
    }).observe(document.body, {childList: true, subtree: true});
}"""
BETWEEN = """([first, then]) => {
    const from = seen.findLastIndex(([what]) => what == first);
    const found = from >= 0 && seen.slice(from).find(([what]) => what.match(then));
    return found && (found[1] - seen[from][1]) / 1000;
}"""


def seconds(lab, first, then):
    """From the latest event `first` until the next one that matches `then`."""
    return lab.page.wait_for_function(BETWEEN, arg=[first, then], polling=100).json_value()


def start(lab, cache):
    """From starting a kernel to the first curve with a trial on it."""
    lab.page.evaluate(
        """async () => {
            seen.push(['restarted', performance.now()]);
            await jupyterapp.shell.currentWidget.sessionContext.restartKernel();
        }"""
    )
    lab.run_first_cell(f"import os; os.environ['NUMBA_CACHE_DIR'] = {cache!r}\n{CELL}")
    waited = seconds(lab, "restarted", r"Generation \d")
    lab.wait_for("95%", ".evo-card")
    return waited


def measure(lab):
    """Yield what was waited for, the target, and the seconds."""
    lab.open("timing.ipynb", CELL)
    lab.page.evaluate(WATCH)
    cache = str(lab.folder / "compiled")
    yield "kernel start to first curve, the very first time", 20, start(lab, cache)
    for _ in range(2):
        yield "kernel start to first curve", 6, start(lab, cache)
    for move in range(1, 10):
        lab.slide("Seed", move / 20)
        done = seconds(lab, "released", "Finished. Generation 50, 60 trials")
        yield "slider released to a new frame", 0.3, seconds(lab, "released", "^frame$")
        yield "slider released to 60 cross-validated trials", 1.5, done
        yield "slider released to the test scores", None, seconds(lab, "released", "95%")

    lab.press("Microscope")
    lab.wait_for("Generation 50", ".evo-page")
    for share in 0.1, 0.7, 0.3, 0.9, 0.5:
        lab.drag("Generation shown", share)
        yield "a scrub step", 0.15, seconds(lab, "dragged", r"^Generation \d")
        lab.page.mouse.up()
    for tab in "Population", "Diversity", "Family tree", "Importance", "Landscape":
        lab.press(tab)
        yield "another tab's plot", None, seconds(lab, "released", "^frame$")

    lab.press("Curve")
    lab.slide("Generations", 1)
    for move in range(11, 16):
        lab.slide("Seed", move / 20)
        seconds(lab, "released", r"Running. Generation [1-9]")
        lab.press("Stop")
        yield "Stop pressed to stopped", 0.2, seconds(lab, "released", "Stopped")

    lab.unfold("Problem")
    lab.choose("Problem", "People, recorded landscape")
    lab.slide("Generations", 0.247)
    lab.press("Many seeds")
    lab.wait_for("Finished. Generation 50")
    for move in range(1, 9):
        lab.page.wait_for_timeout(400)
        lab.slide("Mutation rate" if move % 2 else "Population size", move / 40)
        waited = max(seconds(lab, "released", sign) for sign in ("^frame$", "30 of 30|Finished"))
        yield "slider released to 30 seeds redrawn", 0.5, waited


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(folder) as lab:
        times = pd.DataFrame(measure(lab), columns=["wait", "target", "seconds"])
    table = times.groupby("wait", sort=False).agg(
        target=("target", "first"),
        median=("seconds", "median"),
        slowest=("seconds", "max"),
        tries=("seconds", "size"),
    )
    print(table.round(2).astype(object).fillna("").to_markdown())
