"""What the course's notebooks import: their look, their sliders and their marking."""

import inspect
import logging
import warnings
from collections.abc import Callable

import numpy as np

from bayes_linreg.course import answers
from bayes_linreg.grading.exercises import Answers

mark = Answers(answers).mark


def setup() -> None:
    """Draw in the package's style, and hide the notices that say nothing about a model."""
    import matplotlib.pyplot as plt

    from bayes_linreg.plots import style

    plt.style.use(style.RC)
    plt.rcParams.update({"figure.figsize": (11, 4.6), "figure.constrained_layout.use": True})
    plt.rcParams["figure.dpi"] = 85  # about the width of a cell
    warnings.filterwarnings("ignore", "`find_MAP` will", FutureWarning)
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
    warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")
    logging.getLogger("pymc.sampling.forward").setLevel(logging.WARNING)  # "Sampling: [y]"


def sliders(picture: Callable, **ranges: tuple[float, float]) -> None:
    """Redraw the picture as its arguments move over these ranges, starting from their defaults.

    A range of integers gets a linear slider, and any other a logarithmic one.
    """
    try:
        from ipywidgets import FloatLogSlider, IntSlider, interact
    except ImportError:
        print("Sliders need `pip install ipywidgets`. Or edit the call in the cell above.")
        return

    parameters = inspect.signature(picture).parameters
    widgets = {}
    for name, (low, high) in ranges.items():
        start = parameters[name].default
        if isinstance(low, int) and isinstance(high, int):
            widgets[name] = IntSlider(start, min=low, max=high)
        else:
            widgets[name] = FloatLogSlider(start, min=np.log10(low), max=np.log10(high))
        widgets[name].continuous_update = False
    interact(picture, **widgets)
