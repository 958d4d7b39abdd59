"""The report as a browser shows it."""

import numpy as np
import pandas as pd
import pytest

from bayes_linreg.cli.main import main

TARGET = "</title><img src=x onerror=alert(1)>"
NAMES = ["<script>alert(1)</script>", "$x_1$", "=1+1", '{{ 7*7 }} é"', "a_long_name" * 5]


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    values = np.random.default_rng(0).normal(size=(30, len(NAMES) + 1)) * [1, 1, 1, 1, 1, 1e5]
    pd.DataFrame(values, columns=[*NAMES, TARGET]).to_csv(folder / "t.csv", index=False)
    options = ["--target", TARGET, "--noise-sd", "1e5", "--prior-sd", "1e5", "--out", str(folder)]
    assert main(["fit", str(folder / "t.csv"), *options]) == 0
    return (folder / "report.html").read_bytes()


@pytest.fixture
def report(tab, html):
    (tab.folder / "report.html").write_bytes(html)
    tab.open(tab.folder / "report.html")
    return tab


def test_names_stay_text_and_the_figures_load(report):
    page = report.page
    assert page.evaluate("[...document.images].map(i => i.naturalWidth > 500)") == [True] * 4
    assert page.locator("script").count() == 0
    assert page.title().endswith(TARGET)
    assert set(NAMES) <= set(page.locator("tbody th").all_inner_texts())


def test_on_a_phone_no_number_is_cut_and_a_figure_can_be_enlarged(report):
    report.resize(390)
    page = report.page
    page.click("summary")
    edges = page.eval_on_selector_all(
        "td", "all => all.map(td => td.getBoundingClientRect().right)"
    )
    assert max(edges) <= 390
    image = page.locator("img").first
    assert image.bounding_box()["width"] < 390
    image.tap()
    assert image.bounding_box()["width"] > 800
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_it_is_dark_on_a_dark_screen_but_not_on_paper(report):
    def paper():
        return report.page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = paper()
    report.page.emulate_media(color_scheme="dark")
    assert paper() != light
    assert report.contrast(".note", "body") >= 4.5
    report.page.emulate_media(media="print")
    printed = paper()
    report.page.emulate_media(media="null")
    assert printed == light
