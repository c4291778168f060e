"""Charts draw any name as plain text, whatever matplotlib's settings are."""

import matplotlib
import numpy as np
import pytest

from regalia.raster.charts import Panel, chart

pytestmark = pytest.mark.filterwarnings("error")


def drawn(name, frames=5):
    times = np.arange(frames) / 30
    return chart([[Panel(name, times, {name: times * 10}, 0.5)]])


@pytest.mark.parametrize("name", [r"$\nonsense{$", "騎士", "two\nlines", "x" * 500], ids=range(4))
def test_any_name_is_drawn(name):
    assert drawn(name).shape == drawn("cape").shape


def test_a_name_that_starts_with_an_underscore_is_in_the_legend():
    assert (drawn("_cape")[:30] < 128).any()


def test_the_users_settings_change_nothing():
    plain = drawn("cape")
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black"}):
        assert np.array_equal(drawn("cape"), plain)


def test_one_frame_and_no_clips():
    assert drawn("cape", frames=1).shape == drawn("cape").shape
    assert chart([]).shape[2] == 3


def test_curves_that_lie_on_each_other_can_all_be_seen():
    times = np.arange(5) / 30
    picture = chart([[Panel("", times, dict.fromkeys("abcd", times * 0 + 0.5))]])
    pixels = picture[len(picture) // 3 :].reshape(-1, 3)  # Below the legend.
    _, counts = np.unique(pixels[np.ptp(pixels, axis=1) > 60], axis=0, return_counts=True)
    assert (counts > 80).sum() == 4
