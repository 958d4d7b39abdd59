"""Work the page as a user does, and read back what it displays."""

import re
from uuid import uuid4

import numpy as np
from numpy.testing import assert_allclose

import bayes_linreg as blr

CHARTS = "data", "pair", "intervals", "path", "evidence", "error"


def number(text):
    return float(text.replace("−", "-").replace("–", "nan").replace("undetermined", "nan"))


class Tab:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def open(self, source, fragment="", **start):
        """A Dataset, or the path of a saved page."""
        if isinstance(source, blr.Dataset):
            source = blr.explore(source, **start).save(self.folder / f"{uuid4().hex}.html")
        self.page.goto(source.as_uri() + fragment)

    def points(self):
        """The x and y of each point, from the Python that the page shows."""
        found = self.run_python()
        return np.column_stack([found["x"], found["y"]])

    def centre(self, selector, k=0):
        box = self.page.locator(selector).nth(k).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": 720})

    def contrast(self, selector, background):
        """WCAG's ratio between the text of one element and the background of another."""
        colours = self.page.evaluate(
            """([text, paper]) => {
                const style = (selector) => getComputedStyle(document.querySelector(selector));
                const pen = new OffscreenCanvas(2, 1).getContext("2d");
                [style(text).color, style(paper).backgroundColor].forEach((colour, x) => {
                    pen.fillStyle = colour;
                    pen.fillRect(x, 0, 1, 1);
                });
                return [...pen.getImageData(0, 0, 2, 1).data];
            }""",
            [selector, background],
        )
        rgb = np.reshape(colours, (2, 4))[:, :3] / 255
        linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
        darker, lighter = np.sort(linear @ [0.2126, 0.7152, 0.0722]) + 0.05
        return lighter / darker

    def press(self, selector):
        self.page.dispatch_event(selector, "click")

    def enter(self, scale, value):
        self.page.fill(f"#{scale}-value", str(value))
        self.page.keyboard.press("Enter")

    def slide(self, slider, to):
        """`to` is a value, "min" or "max"."""
        self.page.evaluate(
            """([id, to]) => {
                const slider = document.getElementById(id);
                slider.value = slider[to] ?? to;
                slider.dispatchEvent(new Event("input"));
            }""",
            [slider, to],
        )

    def text(self, name):
        return self.page.evaluate("id => document.getElementById(id).textContent", name)

    def scales(self):
        found = re.search(r"noise_sd=(\S+), prior_sd=(\S+)\)", self.text("python"))
        return float(found[1]), float(found[2])

    def table(self):
        """The names, then ML, its standard error, the MAP and its sd, from the tooltips."""
        rows = self.page.evaluate(
            """() => {
                const details = document.getElementById("numbers");
                details.open = true;
                details.dispatchEvent(new Event("toggle"));
                return [...details.querySelectorAll("tbody tr")].map(
                    row => [...row.cells].map(cell => [cell.textContent, cell.title]));
            }"""
        )
        shown, exact = np.array([[[*map(number, cell)] for cell in row[1:]] for row in rows]).T
        assert_allclose(shown, exact, rtol=5.1e-6)
        return tuple(row[0][0] for row in rows), *exact

    def run_python(self, **given):
        exec(self.text("python"), given)
        return given

    def outline(self, chart, selector):
        """The vertices of a shape, in the units that the chart's tick labels give."""
        d, *ticks = self.page.evaluate(
            """([id, selector]) => {
                const svg = document.getElementById(id);
                const ticks = (kind, axis) => [...svg.querySelectorAll(`text.tick.${kind}`)].map(
                    tick => [tick.getAttribute(axis), tick.textContent]);
                const d = svg.querySelector(selector).getAttribute("d");
                return [d, ticks("middle", "x"), ticks("end", "y")];
            }""",
            [chart, selector],
        )
        vertices = np.array(re.findall(r"[M ](-?[\d.]+),(-?[\d.]+)", d), dtype=float).T
        for k, axis in enumerate(ticks):
            if axis:
                pixels, values = np.array([[*map(number, tick)] for tick in axis]).T
                vertices[k] = np.polyval(np.polyfit(pixels, values, 1), vertices[k])
        return vertices

    def assert_drawn(self):
        charts = self.page.evaluate(
            "ids => ids.map(id => document.getElementById(id).innerHTML)", CHARTS
        )
        words = self.page.evaluate("document.body.innerText")
        assert not re.search("NaN|Infinity|undefined", words + "".join(charts))
        for name, markup in zip(CHARTS, charts, strict=True):
            assert re.search(r'class="[^"]*(map|posterior|current)[^"]*" d="M|>Th', markup), name

    def assert_shows(self, data):
        """The displayed numbers are Python's for these data, at the page's σ and s."""
        post = blr.posterior(data, *self.scales())
        names, ml, errors, mean, sd = self.table()
        assert names == data.names
        assert_allclose((mean - post.mean) / post.sd, 0, atol=1e-8)
        assert_allclose(sd, post.sd, rtol=1e-8)
        best = blr.maximum_likelihood(data)
        assert_allclose(ml, best.weights, rtol=1e-6, atol=1e-8 * np.abs(best.weights).max())
        if best.residual_dof and best.residual_sd:
            assert_allclose(errors, best.standard_errors * post.noise_sd / best.residual_sd, 1e-6)
        assert_allclose(number(self.text("dof")), post.effective_dof, atol=0.0051)
        evidence = number(self.text("evidence-value"))
        assert abs(evidence - post.log_evidence) < (0.0051 if evidence > -1e7 else -5e-4 * evidence)
        if data.n_rows > 1:
            error = blr.cross_validate(data, [post.penalty]).errors[0]
            assert_allclose(number(self.text("error-value")), error, rtol=5.1e-4, atol=1e-25)
        self.assert_drawn()
