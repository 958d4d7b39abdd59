"""The explorer stays legible and still, on a projector and on a phone."""

from itertools import product

import numpy as np
import pytest

import bayes_linreg as blr
from bayes_linreg.explorer.scenes import LESSONS
from tests.browser.reading import CHARTS

WIDTHS = 390, 1280
LEVELS = [f"species[{level} vs Adelie]" for level in ("Chinstrap", "Gentoo")]
SEX = "sex[male vs female]"
NAMES = {
    "interaction": [*LEVELS, SEX, *(f"{level}:{SEX}" for level in LEVELS)],
    "middle": [f"household_income_{when}_tax_in_2019_dollars" for when in ("before", "after")],
    "two places": [
        f"measured_{a}_concentration_in_the_sample_from_site_{b}" for a, b in product("AB", "12")
    ],
    "japanese": [f"一世帯あたりの年間平均可処分所得・税引き{when}・万円単位" for when in "前後"],
    "sixteen": [f"column {j}" for j in range(16)],
}
SPILLING_TEXT = """() => [...document.querySelectorAll("main section > svg")].flatMap((svg) => {
    const { left, right } = svg.getBoundingClientRect();
    const spills = (box) => box.width && (box.left < left - 3 || box.right > right + 3);
    return [...svg.querySelectorAll("text:not(.tick)")]
        .filter((text) => spills(text.getBoundingClientRect())).map((text) => text.textContent);
})"""


def boxes(tab):
    return [tab.page.locator(f"#{chart}").bounding_box() for chart in CHARTS]


@pytest.mark.parametrize("width", WIDTHS)
def test_every_scene_fits_the_screen_and_every_control_has_a_name(tab, width):
    tab.resize(width)
    tab.open(blr.example("wide"))
    for scene in "data", *LESSONS:
        tab.press(f"#scenes [value={scene}]")
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.page.evaluate(SPILLING_TEXT) == []
    unnamed = """[...document.querySelectorAll("input, select")].filter(
        control => !control.ariaLabel && !control.labels.length).length"""
    assert tab.page.evaluate(unnamed) == 0


@pytest.mark.parametrize("case", NAMES)
def test_on_a_phone_every_weight_has_its_own_label_and_it_fits(tab, case):
    names = NAMES[case]
    values = np.random.default_rng(0).normal(size=(30, len(names) + 1))
    data = blr.Dataset(values[:, 1:], values[:, 0], names=names)._with(target=2 * names[0])
    tab.resize(390)
    tab.open(data, noise_sd=1, prior_sd=1)
    labels = tab.page.locator("#intervals text:is(.name, .chosen):not(.value)").all_text_contents()
    assert len(set(labels)) == len(names)
    assert tab.page.locator("#pair-0 option").all_text_contents() == labels
    across, up = tab.page.locator("#pair .title").all_text_contents()
    assert across.strip(" →") != up.strip("↑ ")
    assert tab.page.evaluate(SPILLING_TEXT) == []
    if case == "interaction":
        assert labels[-2:] == ["Chinstrap:male", "Gentoo:male"]
    if case == "middle":
        assert "before" in labels[0] and "after" in labels[1]

    assert tab.table()[0] == data.names
    assert tab.page.locator("#number-rows th").first.bounding_box()["width"] > 90
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize(("width", "font"), [(390, "system-ui"), (1280, "monospace")])
def test_numbers_are_whole_and_play_moves_no_chart(tab, five, width, font):
    tab.resize(width)
    tab.open(five, "#scene=overfitting&priorSd=9500")
    tab.page.add_style_tag(content=f":root {{ font-family: {font} }}")
    assert tab.page.input_value("#penalty-value") == "4.432e-10"
    assert tab.page.eval_on_selector("#penalty-value", "box => box.scrollWidth <= box.clientWidth")
    tab.press("#scenes [value=arrival]")
    before = boxes(tab)
    for seen in 1, 2, 20:
        tab.slide("seen", seen)
        assert boxes(tab) == before


def test_typing_in_the_pinned_panel_does_not_scroll_and_it_hides_no_focus(tab, five):
    tab.resize(390)
    tab.open(five)
    tab.page.evaluate("scrollTo(0, 700)")
    tab.page.mouse.click(*tab.centre("#noise-value"))
    tab.page.keyboard.type("15\n")
    assert tab.page.evaluate("scrollY") == 700

    tab.page.evaluate("scrollBy(0, add.getBoundingClientRect().top - 20)")
    tab.page.focus("#add")
    panel = tab.page.locator("#scales").bounding_box()
    assert tab.page.locator("#add").bounding_box()["y"] >= panel["y"] + panel["height"]


def test_a_message_covers_no_control(tab, five):
    tab.open(five, scene="bumps")
    tab.press("#best-both")
    main = tab.page.locator("main").bounding_box()
    assert "cannot choose both" in tab.text("status")
    assert tab.page.locator("#status").bounding_box()["y"] > main["y"] + main["height"]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_coloured_text_has_enough_contrast(tab, five, theme):
    tab.page.emulate_media(color_scheme=theme)
    tab.open(five)
    for text in "#prior-value", "#penalty-value", ".dof small":
        assert tab.contrast(text, "#scales") >= 4.5
    assert "maximum likelihood" in tab.text("terms")
