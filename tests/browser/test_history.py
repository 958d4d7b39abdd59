"""Edits survive a change of scene, and Back and Forward retrace the reader's steps."""

from numpy.testing import assert_array_equal


def scene(tab):
    return tab.page.get_attribute("#scenes [aria-pressed=true]", "value")


def test_each_scene_keeps_its_edits(tab, five):
    tab.open(five, scene="shrinkage")
    tab.press("#add")
    tab.enter("prior", 0.7)
    edited = tab.text("python")
    for name in "shrinkage", "bumps", "shrinkage":
        tab.press(f"#scenes [value={name}]")
        assert (tab.text("python") == edited) == (name == "shrinkage")


def test_back_and_forward_move_between_scenes_and_lose_no_later_edit(tab, five):
    tab.open(five)
    for name in "bumps", "bumps", "data":
        tab.press(f"#scenes [value={name}]")
    tab.press("#add")
    edited = tab.points()
    tab.page.go_back()
    assert scene(tab) == "bumps"
    tab.page.go_back()
    assert scene(tab) == "data"
    assert_array_equal(tab.points(), edited)
    tab.page.go_forward()
    assert scene(tab) == "bumps"


def test_back_undoes_reset_and_clear(tab, five):
    tab.open(five)
    tab.press("#add")
    edited = tab.points()
    for button, left in ("#reset", 5), ("#clear", 0):
        tab.page.click(button)
        assert tab.page.locator("#points path").count() == left
        tab.page.go_back()
        assert_array_equal(tab.points(), edited)
        tab.page.go_forward()
        assert tab.page.locator("#points path").count() == left
        tab.page.go_back()
    assert tab.page.evaluate("document.activeElement.id") == "add"


def test_the_history_survives_a_reload(tab, five):
    tab.open(five)
    tab.press("#add")
    edited = tab.points()
    tab.press("#scenes [value=lock]")
    tab.page.reload()
    tab.page.go_back()
    assert_array_equal(tab.points(), edited)


def test_a_released_link_opens_in_a_page_that_is_already_open(tab, five):
    tab.open(five, "#scene=lock")
    tab.enter("noise", 2)
    link = "#scene=lock&noiseSd=0.5&priorSd=0.25&points=0,1,1,1,3,1&hidden=draws,truth"
    tab.page.evaluate("link => { location.hash = link }", link)
    assert tab.scales() == (0.5, 0.25)
    assert tab.page.is_checked("#lock")
    assert_array_equal(tab.points(), [[0, 1], [1, 3]])
    tab.page.go_back()
    assert tab.scales() == (2, 2)
