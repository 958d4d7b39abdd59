"""The page inside a real JupyterLab. It is slow, so it runs only with `pytest -m jupyterlab`."""

import os
import re
import secrets
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.jupyterlab

CELLS = (
    "import bayes_linreg as blr\nblr.explore(blr.example('line'), 0.3, 2)",
    "blr.explore(blr.example('collinear'), scene='overfitting')",
)


@pytest.fixture
def lab(tmp_path):
    """The address of a server on this machine, with its own settings, and the query to log in."""
    token = secrets.token_hex()
    folders = {
        f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")
    }
    options = (
        "--no-browser --allow-root --ip=127.0.0.1 --expose-app-in-browser --LabApp.news_url=None "
        "--LabApp.extension_manager=readonly "
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    )
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options.split()],
        cwd=tmp_path,
        env=os.environ | folders | {"JUPYTER_TOKEN": token},
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in server.stderr)
            yield next(filter(None, found))[0], f"?token={token}"
        finally:
            server.terminate()
            server.communicate()


def assert_both_work(page):
    first, second = (page.frame_locator(".jp-OutputArea iframe").nth(k) for k in (0, 1))
    expect(second.locator("#prior-value")).to_have_value("200", timeout=90_000)
    first.locator("#noise-value").fill("4")
    first.locator("#noise-value").press("Enter")
    expect(first.locator("#penalty-value")).to_have_value("4")
    first.locator("#data").click(position={"x": 100, "y": 250})
    expect(first.locator("#points path")).to_have_count(21)
    expect(second.locator("#noise-value")).to_have_value("0.2")
    expect(second.locator("#points path")).to_have_count(15)


def test_twice_in_one_notebook_and_again_with_no_kernel(browser, lab, tmp_path):
    address, login = lab
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "two.ipynb")
    page = browser.new_page(viewport={"width": 1500, "height": 1900})

    def run(command, arguments=None):
        script = "async ([id, args]) => { await jupyterapp.commands.execute(id, args) }"
        page.evaluate(script, [command, arguments or {}])

    page.goto(f"{address}/lab/tree/two.ipynb{login}")
    page.get_by_text("| Idle").wait_for(timeout=90_000)
    run("notebook:run-all-cells")
    assert_both_work(page)
    run("docmanager:save")
    run("notebook:shutdown-kernel")
    run("docmanager:save")
    run("application:close-all")
    expect(page.locator(".jp-OutputArea iframe")).to_have_count(0)

    run("docmanager:open", {"path": "two.ipynb", "kernelPreference": {"shouldStart": False}})
    assert_both_work(page)
    assert page.request.get(f"{address}/api/kernels{login}").json() == []
    page.screenshot(path=tmp_path / "lab.png")
