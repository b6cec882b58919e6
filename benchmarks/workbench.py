"""What a user waits for in the workbench, timed in Chromium against a real JupyterLab.

Every slider move takes a new seed, so few results are reused. The page's own clock does the timing.

    python -m benchmarks.workbench [start classic spirals]
"""

import sys
import tempfile

import pandas as pd

from benchmarks.lab import jupyter_lab

CELL = "import evo_lib as evo\nbench = evo.Workbench({})\nbench"
SPIRALS = 'problem="Spirals", strategy=evo.Generational(), generations=30'
WATCH = """() => {
    window.seen = [];
    const note = what => seen.push([what, performance.now()]);
    addEventListener('mouseup', () => note('released'), true);
    addEventListener('mousemove', event => event.buttons && note('dragged'), true);
    const texts = {};
    addEventListener('evo-frame', event => {
        for (const part of event.target.querySelectorAll('[data-part]')) {
            const name = part.dataset.part;
            const text = part.textContent + (name == 'page' ? part.firstChild?.src?.length : '');
            // The browser has painted by the time of the next animation frame.
            if (part.firstChild && text != texts[name]) {
                requestAnimationFrame(() => setTimeout(() => note(`${name}: ${text}`)));
            }
            texts[name] = text;
        }
    });
}"""
AFTER = """([first, then]) => {
    const from = seen.findLastIndex(([what]) => what == first);
    const found = seen.slice(from).filter(([what]) => what.match(then));
    return from >= 0 && found.length && found.map(([, time]) => (time - seen[from][1]) / 1000);
}"""


def times(lab, first, then):
    """The seconds from the latest event `first` to each later one that matches `then`."""
    return lab.page.wait_for_function(AFTER, arg=[first, then], polling=250).json_value()


def seconds(lab, first, then):
    return times(lab, first, then)[0]


def start(lab):
    cache = f"import os; os.environ['NUMBA_CACHE_DIR'] = {str(lab.folder / 'compiled')!r}\n"
    for name in ", the very first time", "", "":
        lab.page.evaluate("seen.push(['restarted', performance.now()])")
        lab.restart()
        lab.run_first_cell(cache + CELL.format(""))
        yield f"kernel start to first gallery{name}", seconds(lab, "restarted", "^gallery")
        lab.wait_for("95%", "card")


def classic(lab):
    lab.run_first_cell(CELL.format(""))
    lab.wait_for("95%", "card")
    for move in range(1, 10):
        lab.slide("Seed", move / 10)
        done = seconds(lab, "released", "Finished. Generation 50, 60 trials")
        yield "People: slider to a new gallery", seconds(lab, "released", "^gallery")
        yield "People: slider to 60 cross-validated trials", done
        yield "People: slider to the test scores", seconds(lab, "released", "95%")
    lab.press("Many seeds")
    yield "People: Many seeds to the verdict", seconds(lab, "released", "^verdict.*Random")
    lab.press("Population")
    lab.type("Generations", "2000")
    for move in range(4):
        lab.slide("Seed", 0.05 + move / 10)
        seconds(lab, "released", r"Running. Generation [1-9]")
        lab.press("Stop")
        yield "Stop pressed to stopped", seconds(lab, "released", "Stopped")


def spirals(lab):
    lab.run_first_cell(CELL.format(SPIRALS))
    lab.wait_for("95%", "card")
    for move in range(1, 8):
        lab.slide("Seed", move / 10)
        seconds(lab, "released", "95%")
        frames = times(lab, "released", "^gallery")
        yield "spirals: slider to a new gallery", frames[0]
        yield (
            "spirals: frames a second, gallery of 20",
            (len(frames) - 1) / (frames[-1] - frames[0]),
        )
    for share in 0.1, 0.7, 0.3, 0.9:
        lab.drag("Generation", share)
        yield "spirals: a scrub step", seconds(lab, "dragged", "^gallery")
        lab.page.mouse.up()
        lab.settle()
    lab.press("Plots")
    for plot in "Genes", "Diversity", "Family tree", "Importance", "Landscape":
        lab.settle()
        lab.press(plot)
        yield "spirals: another plot", seconds(lab, "released", "^page")
    for shape in "Moons", "Spirals", "Moons", "Spirals":  # a new problem starts with no results
        lab.press("Population")
        lab.choose("Problem", shape)
        lab.settle()
        lab.wait_for("95%", "card")
        if shape == "Spirals":
            lab.press("Many seeds")
            yield (
                "spirals: slider map's first cells",
                seconds(lab, "released", r"^map.*size5102040\d\.\d.*0\.030"),
            )
            yield (
                "spirals: slider map's 20 cells, one seed",
                seconds(lab, "released", "^map.*1 seed"),
            )


if __name__ == "__main__":
    parts = [globals()[name] for name in sys.argv[1:]] or [start, classic, spirals]
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(folder) as lab:
        lab.open("timing.ipynb", "")
        lab.page.evaluate(WATCH)
        measured = pd.DataFrame([row for part in parts for row in part(lab)], columns=["", "value"])
    table = measured.groupby("", sort=False).value.agg(["median", "min", "max", "size"])
    print(table.round(2).to_markdown())
