"""The page under the mouse, a finger and the keyboard."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import bayes_linreg as blr

POINTS = "#points path"


def test_the_lock_holds_the_map_while_the_posterior_widens(tab, five):
    tab.open(five, noise_sd=3, prior_sd=2)
    *_, mean, sd = tab.table()
    tab.page.check("#lock")
    for scale, value, factor in ("noise", 6, 2), ("prior", 1, 0.5):
        tab.enter(scale, value)
        assert_allclose(tab.table()[3:], [mean, factor * sd], rtol=1e-12)
    tab.page.uncheck("#lock")
    tab.enter("noise", 4)
    assert tab.scales() == (4, 1)
    for slip in "0", "-1", "abc", "1e300":
        tab.enter("penalty", slip)
        assert tab.scales() == (4, 1)
        assert "positive number" in tab.text("status")


def test_the_mouse(tab, five_with_intercept):
    tab.open(five_with_intercept)
    mouse, before = tab.page.mouse, tab.points()
    mouse.move(*tab.centre(POINTS, 0))
    mouse.down()
    mouse.move(tab.centre(POINTS, 2)[0], tab.centre(POINTS, 4)[1])
    mouse.up()
    assert_allclose(tab.points(), [[2, 7], *before[1:]], atol=0.03)
    mouse.dblclick(tab.centre(POINTS, 4)[0], tab.centre(POINTS, 2)[1])
    assert_allclose(tab.points()[5], [5, 2], atol=0.04)
    mouse.dblclick(*tab.centre(POINTS, 1))
    assert_allclose(tab.points()[:, 0], [2, 2, 3, 5, 5], atol=0.03)
    tab.assert_shows(tab.run_python()["data"])

    # A click on the evidence's peak goes there.
    tab.press("#reset")
    tab.slide("penalty", "max")
    mouse.click(*tab.centre("#evidence .best"))
    assert_allclose(tab.centre("#evidence .current"), tab.centre("#evidence .best"), atol=1.5)


def test_a_finger(tab, five_with_intercept):
    tab.page.set_viewport_size({"width": 390, "height": 844})
    tab.open(five_with_intercept)
    (x, y), (_, top) = tab.centre(POINTS, 2), tab.centre(POINTS, 4)
    screen = tab.page.context.new_cdp_session(tab.page)
    for kind, heights in ("Start", [y]), ("Move", [y - 30]), ("Move", [top]), ("End", []):
        touches = [{"x": x, "y": height} for height in heights]
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
    assert_allclose(tab.points()[2], [2, 7], atol=0.06)
    assert tab.page.evaluate("scrollY") == 0
    tab.page.touchscreen.tap(tab.centre(POINTS, 4)[0], y)
    assert_allclose(tab.points()[5], [5, 2], atol=0.06)
    tab.page.touchscreen.tap(*tab.centre(POINTS, 0))
    tab.page.tap("#remove")
    assert_allclose(tab.points()[:, 0], [1, 2, 3, 5, 5], atol=0.06)


def test_the_keyboard_down_to_no_points_and_back(tab, five_with_intercept):
    tab.open(five_with_intercept, noise_sd=3, prior_sd=2)
    keys, before = tab.page.keyboard, tab.points()
    tab.page.focus("#add")
    for key in "Shift+Tab", "Enter", "ArrowUp":
        keys.press(key)
    assert_array_equal(np.sign(tab.points() - before), [[0, 0], [0, 1], [0, 0], [0, 0], [0, 0]])
    for _ in range(4):
        keys.press("Delete")
        tab.assert_shows(tab.run_python()["data"])
    keys.press("Delete")
    tab.assert_drawn()
    assert "intercept could be anything" in tab.text("data-note")
    assert_array_equal(tab.table()[4], [np.nan, *tab.run_python()["post"].sd])
    keys.press("Enter")
    assert len(tab.points()) == 1
    tab.page.focus("#prior")
    keys.press("ArrowRight")
    assert 2 < tab.scales()[1] < 2.1


def test_draws_move_smoothly(tab, five):
    tab.open(five, scene="bumps")
    before = tab.outline("data", ".draws")
    tab.page.focus(POINTS)
    tab.page.keyboard.press("ArrowRight")
    tab.enter("prior", 0.51)
    assert 0 < np.abs(tab.outline("data", ".draws") - before).max() < 0.15


def test_play_brings_the_points_one_at_a_time(tab, five):
    tab.open(five, "#scene=arrival&seen=18")
    tab.press("#play")
    assert tab.text("seen-label") == "19 of 20 points"
    tab.page.wait_for_selector("#play:text('Play')")
    tab.assert_shows(blr.example("line"))


def test_a_link_restores_the_view_and_reset_leaves_it(tab, five):
    tab.open(five, scene="overfitting", prior_sd=5)
    start = tab.text("python")
    assert tab.scales() == (0.2, 5)
    tab.page.select_option("#basis", "bumps")
    tab.page.select_option("#pair-1", "4")
    for control in "#add", "#best-error", "#lock", "#show-draws":
        tab.press(control)
    tab.page.wait_for_url(lambda url: "hidden=draws" in url)
    view = tab.text("python"), tab.page.inner_html("#pair")
    tab.page.reload()
    assert (tab.text("python"), tab.page.inner_html("#pair")) == view
    assert tab.page.is_checked("#lock")
    assert tab.page.locator("#data .draws").first.is_hidden()
    tab.press("#reset")
    assert tab.text("python") == start


def test_what_is_wrong_in_a_link_is_ignored(tab, five):
    broken = "#scene=constructor&noiseSd=-1&priorSd=0.5&pair=0,99&size=1e9&basis=x&points=1,2,1,4"
    tab.open(five, broken, noise_sd=3, prior_sd=2)
    assert tab.scales() == (3, 0.5)
    tab.assert_shows(five)


def test_names_stay_text(tab):
    names = ["</script><img src=x onerror=alert(1)>", "$title <!--", "é & \u2028'\""]
    data = blr.Dataset(np.eye(4, 3), [1, 2, 4, 3], names=names)
    data = data._with(target="</title><b>", warnings=("<i>Row 2</i> is far off.",))
    tab.open(data)
    assert list(tab.table()[0]) == names
    assert tab.page.title().endswith("</title><b>")
    assert "<i>Row 2</i>" in tab.page.inner_text("#warnings")
    assert tab.page.locator("img").count() == 0


def test_two_frames_are_independent_and_fit_their_content(tab, five, tmp_path):
    frame = blr.explore(five, 3, 2)._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{frame}{frame}", "utf-8")
    tab.open(tmp_path / "notebook.html")
    first, second = tab.page.main_frame.child_frames
    first.dispatch_event("#scenes [value=bumps]", "click")
    assert [each.input_value("#noise-value") for each in (first, second)] == ["0.12", "3"]
    first.dispatch_event("#code summary", "click")
    first.wait_for_function("Math.abs(innerHeight - document.documentElement.offsetHeight) < 3")


def test_typing_during_play_is_left_alone(tab, five):
    tab.open(five, scene="arrival")
    tab.press("#play")
    tab.page.locator("#prior-value").select_text()
    tab.page.keyboard.type("1.")
    tab.page.wait_for_function("before => seen.value > before", arg=tab.page.input_value("#seen"))
    tab.page.keyboard.type("5\n")
    assert tab.scales() == (0.4, 1.5)
    assert tab.text("play") == "Pause"


def test_in_the_lesson_on_the_lock_the_map_stands_still_on_the_screen(tab, five):
    tab.open(five, scene="lock")

    def view():
        width = tab.page.evaluate("pair.querySelector('.posterior').getBBox().width")
        marks = [tab.centre(f"#{chart} .map.mark") for chart in ("pair", "intervals")]
        return marks, width

    marks, width = view()
    for noise_sd in 1.5, 6:
        tab.enter("noise", noise_sd)
        assert_allclose(view()[0], marks, atol=0.11)
        assert_allclose(view()[1] / width, noise_sd / 0.15, rtol=0.01)
    assert "wider than this view" in tab.text("pair")


def test_whatever_moves_a_locked_penalty_unlocks_it(tab, five):
    tab.open(five, scene="lock")
    for control in "#path", "#best-error", "#best-evidence", "#best-both", "#penalty":
        tab.page.click(control, position={"x": 50, "y": 10})
        assert tab.page.input_value("#penalty-value") != "1"
        assert not tab.page.is_checked("#lock")
        assert "no longer locked" in tab.text("status")
        tab.press("#reset")


def test_add_point_fills_the_widest_gap(tab, five):
    tab.open(five, scene="bumps")
    tab.press("#add")
    assert_allclose(tab.points()[-1, 0], (-0.35 + 0.75) / 2, atol=0.01)


def test_a_mistyped_scale_does_not_stretch_the_axis_for_good(tab, five):
    tab.open(five, noise_sd=3, prior_sd=2)
    before = tab.page.inner_html("#error")
    tab.enter("noise", 3e8)
    assert tab.page.inner_html("#error") != before
    tab.enter("noise", 3)
    assert tab.page.inner_html("#error") == before


def test_the_count_and_the_warnings_say_that_the_data_were_edited(tab):
    y = np.append(np.sin(np.arange(19)), 50)
    tab.open(blr.Dataset(np.arange(20), y, intercept=True), noise_sd=1, prior_sd=1)
    plot = tab.page.locator("#data").bounding_box()
    assert "Warning:" in tab.text("warnings")
    tab.press("#remove")
    assert "Warning:" not in tab.text("warnings")
    assert "Before edits:" in tab.text("warnings")
    assert "19 rows, edited" in tab.text("data")
    assert "20" not in tab.text("caption")
    assert tab.page.locator("#data").bounding_box() == plot


def test_copy_says_what_it_did(tab, five):
    tab.open(five)
    tab.page.click("#code summary")
    tab.page.click("#copy")
    tab.page.wait_for_selector("#status:text('Copied.')")


def test_the_theme_is_remembered(tab, five):
    tab.open(five)
    tab.press("#theme")
    tab.page.reload()
    assert tab.text("theme") == "Light"
    tab.page.evaluate("localStorage.clear()")


def test_the_note_on_ml_names_the_dependent_columns(tab):
    a, b, y = np.random.default_rng(0).normal(size=(3, 12))
    data = blr.Dataset(np.column_stack([a, b, 2 * a]), y, names=["<i>a", "b", "twice a"])
    tab.open(data, noise_sd=1, prior_sd=1)
    assert "Linearly dependent columns: <i>a, twice a." in tab.text("data-note")
    tab.press("#scenes [value=bumps]")
    assert "ML is not unique" in tab.text("data-note")
    assert "dependent" not in tab.text("data-note")
