import io

import numpy as np
import pytest
from IPython.core.pylabtools import print_figure
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from scipy.ndimage import center_of_mass

from psetkit.sandbox.drawing import _print_figure


def line(figure, legend_at=(1, 1), **axes_options):
    axes = figure.add_subplot(**axes_options)
    axes.plot([0, 1], [0, 1], label="line")
    axes.set(xlabel="x", ylabel="y", title="Title")
    axes.legend(bbox_to_anchor=legend_at)
    return axes


def with_layout(figure):
    figure.set_layout_engine("constrained")
    line(figure)


def with_colour_bar(figure):
    figure.colorbar(figure.add_subplot().imshow(np.eye(3)))
    figure.suptitle("Above the edge", y=1.05)


# The figures are so low that each one's x label lies beyond the edge.
DRAWINGS = {
    "plain": line,
    "legend_far_outside": lambda figure: line(figure, legend_at=(1.9, 1)),
    "layout": with_layout,
    "colour_bar": with_colour_bar,
    "inset": lambda figure: line(figure, aspect="equal").inset_axes((0.5, 0.1, 0.4, 0.4)),
    "three_dimensions": lambda figure: line(figure, projection="3d"),
    "legend_of_the_figure": lambda figure: line(figure).figure.legend(),
    "note_on_the_figure": lambda figure: line(figure).annotate("A NOTE", (0.02, 0.95), xycoords="figure fraction"),
    "label_on_the_figure": lambda figure: line(figure).annotate("A NOTE", (0, 0), (2, 2), textcoords="figure points"),
    "text_in_inches": lambda figure: line(figure).figure.text(0, 0, "A NOTE", transform=figure.dpi_scale_trans),
    "text_in_pixels": lambda figure: line(figure).text(2, 2, "A NOTE", transform=None),
}


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_figure_looks_as_it_does_in_jupyter(name):
    def ink(print_as_png):
        figure = Figure(figsize=(4, 2))
        FigureCanvasAgg(figure)
        DRAWINGS[name](figure)
        return 255 - np.asarray(Image.open(io.BytesIO(print_as_png(figure))).convert("L"), dtype=float)

    ours, jupyters = ink(_print_figure), ink(print_figure)
    assert ours.shape == pytest.approx(jupyters.shape, abs=2)
    assert ours.sum() == pytest.approx(jupyters.sum(), rel=0.02)
    assert center_of_mass(ours) == pytest.approx(center_of_mass(jupyters), abs=2)


def test_a_figure_whose_labels_stick_out_is_drawn_once():
    figure, drawings = Figure(figsize=(4, 2)), []
    FigureCanvasAgg(figure).mpl_connect("draw_event", drawings.append)
    line(figure)
    _print_figure(figure)
    assert figure.get_tightbbox().y0 < 0
    assert len(drawings) == 1
