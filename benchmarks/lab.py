"""A private JupyterLab on loopback, driven in Chromium as a user would drive it."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

PATIENCE = 90  # seconds; generous, because a busy machine must not fail a test
LAPTOP = {"width": 1366, "height": 768}


@contextmanager
def jupyter_lab(folder):
    """Serve `folder` with settings of its own, and yield a `Lab`."""
    names = ("chromium", "chromium-browser", "google-chrome", "chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)  # else Playwright's own
    private, token = Path(folder) / ".private", secrets.token_hex(16)
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(private / name) for name in folders}
    settings = private / "settings" / "@jupyterlab" / "apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}', "utf-8")
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": 0,
        "ServerApp.root_dir": folder,
        "ServerApp.allow_root": True,
        "IdentityProvider.token": token,
        "LabApp.expose_app_in_browser": True,
        "LabApp.user_settings_dir": private / "settings",
        "LabApp.workspaces_dir": private / "workspaces",
        "LabApp.news_url": None,
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    command = [sys.executable, "-m", "jupyterlab", "--no-browser"]
    command += [f"--{name}={value}" for name, value in options.items()]
    with (
        (private / "log").open("wb") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium)
                yield Lab(browser, Path(folder), _address(server, private), token)
        finally:
            server.terminate()


def _address(server, private):
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        for file in private.glob("*/jpserver-*.json"):
            if text := file.read_text(encoding="utf-8"):
                return json.loads(text)["url"]
        time.sleep(0.1)
    raise RuntimeError("JupyterLab did not start:\n" + (private / "log").read_text("utf-8"))


class Lab:
    """One browser page with a notebook in it."""

    def __init__(self, browser, folder, address, token):
        self.folder, self._address, self._token = folder, address, token
        self.page = browser.new_page(viewport=LAPTOP)
        self.page.set_default_timeout(PATIENCE * 1000)
        self.panel = self.page.locator(".evo-workbench")

    def open(self, name, *cells):
        """Open a notebook, written first if `cells` are given, and wait for its kernel."""
        if cells:
            notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
            notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
            nbformat.write(notebook, self.folder / name)
        self.page.goto(f"{self._address}lab/tree/{name}?token={self._token}&reset")
        self.wait_for_kernel()

    def reload(self, name):
        """Save the notebook and load the page again. The kernel lives on."""
        self.command("docmanager:save")
        self.open(name)

    def restart(self):
        self.page.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(
            """() => {
                const context = window.jupyterapp?.shell.currentWidget?.sessionContext;
                const kernel = context?.session?.kernel;
                return kernel?.connectionStatus == 'connected' && kernel.status == 'idle';
            }"""
        )

    def command(self, name, **arguments):
        script = "async ([name, given]) => { await jupyterapp.commands.execute(name, given) }"
        self.page.evaluate(script, [name, arguments])

    def run_first_cell(self, source=None):
        """Run the first code cell, with new source if that is given, and wait for its workbench."""
        self.panel.evaluate_all("panels => panels.forEach(panel => panel.dataset.old = 1)")
        self.page.evaluate(
            """source => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = notebook.widgets.findIndex(c => c.model.type == 'code');
                if (source) notebook.activeCell.model.sharedModel.setSource(source);
            }""",
            source,
        )
        self.command("notebook:run-cell")
        self.page.wait_for_selector(".evo-workbench:not([data-old])")

    def python(self, code):
        """Run code in the notebook's kernel, and return what it prints."""
        printed, error = self.page.evaluate(
            """async code => {
                const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
                const future = kernel.requestExecute({code, store_history: false});
                let printed = '';
                future.onIOPub = message => { printed += message.content.text ?? '' };
                const reply = await future.done;
                return [printed, reply.content.traceback?.join(' ')];
            }""",
            code,
        )
        if error:
            raise RuntimeError(error)
        return printed.strip()

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(
            f'body[data-jp-theme-name="JupyterLab {name}"]', state="attached"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def control(self, label):
        return self.panel.locator(f'[data-label="{label}"]')

    def drag(self, label, share):
        """Take a slider's handle `share` of the way along. The button stays down."""
        slider = self.control(label).locator("[type=range]")
        slider.hover()
        track = slider.bounding_box()
        self.page.mouse.down()
        self.page.mouse.move(track["x"] + share * track["width"], track["y"] + track["height"] / 2)

    def slide(self, label, share):
        self.drag(label, share)
        self.page.mouse.up()

    def type(self, label, text):
        box = self.control(label).locator("input:not([type])")
        box.fill(text)
        box.press("Enter")

    def choose(self, label, option):
        self.control(label).locator("select").select_option(label=option)

    def button(self, label):
        return self.panel.get_by_role("button", name=label, exact=True)

    def press(self, label):
        self.button(label).click()

    def unfold(self, title):
        self.panel.locator("details:not([open]) > summary", has_text=title).click()

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.press("Upload a table")
        chooser.value.set_files(path)

    def part(self, name):
        return self.panel.locator(f'[data-part="{name}"]')

    def wait_for(self, text, part="status"):
        self.part(part).filter(has_text=text).wait_for()

    def settle(self):
        """Wait until the kernel has answered everything that was done so far."""
        self.page.wait_for_selector('.evo-workbench[aria-busy="false"]')
