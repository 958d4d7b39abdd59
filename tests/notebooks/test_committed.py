"""The notebooks as a reader finds them, without running anything."""

import re

import nbformat
import pytest

from notebooks.run import HERE, NOTEBOOKS, claims, tagged

NOISE = re.compile(r"Warning|\x1b|━|it/s|0x[0-9a-f]{6}|site-packages|/(tmp|home|work|Users)/|C:\\")


TERMS = (
    "regularisation", "overfitting", "marginal likelihood", "empirical Bayes", "conjugate prior",
    "hyperparameter", "Markov chain Monte Carlo", "basis function", "hat matrix",
    "prior predictive distribution", "effective degrees of freedom", "divergence",
    "Gaussian process", "equivalent kernel", "indicator",
)  # fmt: skip


def text(notebook, kind):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == kind)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def test_the_guide_lists_each_notebook_once(course):
    assert sorted(course) == sorted(path.name for path in NOTEBOOKS) and len(course) == 13


def test_is_valid_and_small(path, notebook):
    nbformat.validate(notebook)
    assert path.stat().st_size < 1_200_000
    assert notebook.metadata.kernelspec.name == "python3"


def test_was_run_from_top_to_bottom(notebook):
    sliders = tagged(notebook, "skip-execution")
    cells = [c for c in notebook.cells if c.cell_type == "code" and c.source not in sliders]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))


def test_has_pictures(notebook):
    assert sum("image/png" in output.get("data", ()) for output in outputs(notebook)) >= 2


def test_has_no_warning_progress_bar_widget_or_path(notebook):
    assert "widgets" not in notebook.metadata
    for output in outputs(notebook):
        assert output.output_type in ("display_data", "execute_result")
        assert set(output.data) <= {"text/plain", "text/html", "image/png"}
        assert not NOISE.search(output.data["text/plain"] + output.data.get("text/html", ""))


def test_a_slider_follows_a_picture_from_the_same_function(notebook):
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for index, cell in enumerate(cells):
        if found := re.search(r"sliders\(\s*(\w+)", cell.source):
            assert cell.metadata.tags == ["skip-execution"]
            assert cells[index - 1].source.endswith(f"{found[1]}()")
            assert "image/png" in cells[index - 1].outputs[-1].data


def test_shows_its_exercises_unsolved(notebook):
    cells = [cell for cell in notebook.cells if "exercise" in cell.metadata.get("tags", ())]
    assert 2 <= len(cells) <= 5
    assert all("not written yet" in cell.outputs[0].data["text/plain"] for cell in cells)


def test_links_lead_somewhere(notebook):
    prose = text(notebook, "markdown")
    assert [
        to for to in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", prose) if not (HERE / to).exists()
    ] == []


def test_its_claims_are_tested_out_of_sight(path, notebook):
    assert "assert" not in text(notebook, "code")
    assert sum("assert" in code for code in claims(path, notebook).values()) >= 5


def test_has_further_reading(notebook):
    assert "## Further reading\n\n- " in text(notebook, "markdown")


@pytest.mark.parametrize("term", TERMS)
def test_a_term_is_defined_once_before_later_notebooks_use_it(course, term):
    lessons = [text(notebook, "markdown") for notebook in course.values()]
    using = [prose for prose in lessons if re.search(rf"\b{term}", prose)]
    definitions = [len(re.findall(rf"\*\*{term}s?\*\*", prose)) for prose in using]
    assert definitions[0] == sum(definitions) == 1
