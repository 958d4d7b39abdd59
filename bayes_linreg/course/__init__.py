"""What the course's notebooks import: their look, sliders, data files and marking."""

import inspect
import logging
import warnings
from collections.abc import Callable

import numpy as np

from bayes_linreg.course import answers
from bayes_linreg.course.files import data_file
from bayes_linreg.grading.exercises import Answers

__all__ = ["answers", "data_file", "mark", "setup", "sliders"]

mark = Answers(answers).mark


def setup() -> None:
    """Draw in the package's style, and hide the notices that say nothing about a model.

    Call it once, at the top of a notebook. It changes matplotlib's settings and Python's warning
    filters for the rest of the session.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from bayes_linreg.course import setup
    >>> with plt.rc_context():
    ...     setup()
    ...     plt.rcParams["font.size"]
    14.0
    """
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
    """Show sliders in a notebook, and redraw a picture whenever one of them moves.

    Without ipywidgets, it prints how to install that package.

    Parameters
    ----------
    picture : callable
        The function that draws. Each slider starts at the default of its parameter.
    **ranges : tuple of float
        The lowest and the highest value of each parameter that gets a slider. A range of integers
        gets a linear slider, and any other a logarithmic one.

    Examples
    --------
    >>> from bayes_linreg.course import sliders
    >>> def show_penalty(noise_sd=3.0, prior_sd=2.0):
    ...     print(noise_sd**2 / prior_sd**2)
    >>> sliders(show_penalty, noise_sd=(0.1, 10.0), prior_sd=(0.1, 10.0))  # doctest: +SKIP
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
