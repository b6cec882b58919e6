"""Remake the workbench's pictures from the real thing: python -m docs.images.remake"""

import io
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.lab import jupyter_lab

FOLDER = Path(__file__).parent
POINTER = """() => {
    const dot = document.body.appendChild(document.createElement('div'));
    dot.style = `position: fixed; z-index: 9999; width: 22px; height: 22px; margin: -11px;
        border-radius: 50%; background: #d55e0066; pointer-events: none`;
    addEventListener('mousemove', event => {
        dot.style.left = event.clientX + 'px';
        dot.style.top = event.clientY + 'px';
    }, true);
}"""
BANNER = """panel => {
    const banner = panel.appendChild(document.createElement('div'));
    banner.textContent = 'Only a picture. Run the cell to bring it to life.';
    banner.style = `position: absolute; inset: 0 0 auto; line-height: 62px; z-index: 99;
        text-align: center; font-size: 20px; font-weight: bold; background: #fff3cdd9`;
}"""


class Film:
    """Screenshots of the panel, each shown for as long as it really was on screen, or held."""

    def __init__(self, lab):
        self.lab, self.frames, self.milliseconds = lab, [], []
        box = lab.panel.bounding_box()
        self.clip = box | {"x": box["x"] - 6, "width": box["width"] + 12, "height": 490}

    def shoot(self, hold=None):
        started = time.monotonic()
        self.frames.append(Image.open(io.BytesIO(self.lab.page.screenshot(clip=self.clip))))
        self.milliseconds.append(hold or 1000 * (time.monotonic() - started))

    def follow_search(self):
        self.lab.wait_for("Running")
        while "Running" in self.lab.panel.locator(".evo-status").inner_text():
            self.shoot()
        self.lab.page.wait_for_timeout(400)
        self.shoot(hold=1400)

    def slide(self, description, *shares):
        for share in shares:
            self.lab.drag(description, share)
            self.lab.page.wait_for_timeout(200)
            self.shoot(hold=700 if description == "Generation shown" else 150)
        self.lab.page.mouse.up()

    def save(self, path):
        first, *rest = [frame.convert("RGB").quantize(96, dither=0) for frame in self.frames]
        first.save(path, save_all=True, append_images=rest, duration=self.milliseconds, loop=0)


with tempfile.TemporaryDirectory() as folder, jupyter_lab(folder) as lab:
    lab.open("film.ipynb", "import evo_lib as evo\nevo.Workbench()")
    lab.run_first_cell()
    lab.wait_for("95%", ".evo-card")
    lab.page.evaluate(POINTER)
    film = Film(lab)
    film.shoot(hold=1200)
    film.slide("Population size", 0.25, 0.32, 0.38)
    film.follow_search()
    film.slide("Mutation rate", 0.4, 0.3, 0.2)
    film.follow_search()
    lab.page.mouse.move(0, 0)
    lab.page.screenshot(path=FOLDER / "workbench.png", clip=film.clip | {"height": 570})
    lab.panel.evaluate(BANNER)
    lab.page.screenshot(path=FOLDER / "workbench_still.png", clip=film.clip)
    lab.panel.evaluate("panel => panel.lastChild.remove()")
    lab.press("Microscope")
    film.slide("Generation shown", 0.1, 0.12, 0.14, 0.16)
    with lab.new_picture():
        lab.press("Many seeds")
    lab.wait_for("Finished")
    lab.page.wait_for_timeout(400)
    film.shoot(hold=2500)
    film.save(FOLDER / "workbench.gif")
