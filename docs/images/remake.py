"""Remake the workbench's pictures from the real thing: python -m docs.images.remake"""

import io
import tempfile
from pathlib import Path

from PIL import Image

from benchmarks.lab import jupyter_lab

FOLDER = Path(__file__).parent
SPIRALS = """import evo_lib as evo
evo.Workbench(problem="Spirals", strategy=evo.Generational(15, 0.07), generations=9, seed=3)"""
FIRST_LESSON = """import evo_lib as evo
evo.Workbench(problem="Spirals", strategy=evo.Generational(10, 0.2), generations=30)"""
BANNER = """panel => {
    const banner = document.createElement('div');
    banner.textContent = 'Only a picture. Run the cell to start the workbench.';
    banner.style = `position: absolute; inset: 0 0 auto; line-height: 48px; z-index: 9;
        text-align: center; font-size: 20px; font-weight: bold; background: #fff3cdee`;
    panel.style.position = 'relative';
    panel.append(banner);
}"""


def shoot(lab, height):
    lab.settle()
    lab.page.mouse.move(0, 0)
    lab.page.wait_for_timeout(500)
    clip = lab.panel.bounding_box() | {"height": height}
    return Image.open(io.BytesIO(lab.page.screenshot(clip=clip))).convert("RGB")


def with_few_colours(frames, colours):
    """One palette for all frames keeps a file small, because what stands still is stored once."""
    sheet = Image.new("RGB", (frames[0].width, frames[0].height * len(frames)))
    for at, frame in enumerate(frames):
        sheet.paste(frame, (0, at * frame.height))
    palette = sheet.quantize(colours, Image.Quantize.FASTOCTREE)
    return [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]


with tempfile.TemporaryDirectory() as folder, jupyter_lab(folder) as lab:
    lab.page.set_viewport_size({"width": 1300, "height": 1200})
    lab.open("film.ipynb", SPIRALS)
    lab.run_first_cell()
    lab.wait_for("95%", "card")
    lab.slide("Generation", 4 / 9)
    with_few_colours([shoot(lab, 830)], 256)[0].save(FOLDER / "workbench.png", optimize=True)

    lab.press("Stop")
    frames = []
    for generation in range(10):
        lab.press("Step")
        lab.wait_for(f"Generation {generation},")
        lab.wait_for("95%", "card")
        frames.append(shoot(lab, 664))
    first, *rest = with_few_colours(frames, 96)
    durations = [1200] + [600] * 8 + [2500]
    options = {"append_images": rest, "duration": durations, "loop": 0, "optimize": True}
    first.save(FOLDER / "workbench.gif", save_all=True, **options)

    lab.run_first_cell(FIRST_LESSON)
    lab.wait_for("Finished. Generation 30")
    lab.wait_for("95%", "card")
    lab.panel.evaluate(BANNER)
    with_few_colours([shoot(lab, 700)], 256)[0].save(FOLDER / "workbench_still.png", optimize=True)
