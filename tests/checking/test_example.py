"""The example passes `check`."""

import dataclasses

import pytest

import regalia


def test_the_example_is_clear_of_its_lozenges_in_every_frame(knight):
    for fps in (30, 60, 97):
        report = regalia.check(knight, fps=fps)
        assert report.findings == ()
        assert max(entry.overlap_mm for entry in report.figures) < 0.2
        # The straps hang from the belt, so they stay under the cape as it comes down on them.
        assert max(entry.layers.area for entry in report.figures if entry.clip == "Jump") < 0.002


@pytest.mark.parametrize("scale", [0.97, 1.0002, 1.05])
def test_the_skirt_stays_under_the_cape_whichever_points_of_them_are_sampled(knight, scale):
    resized = regalia.load(dataclasses.replace(knight.definition, scale=scale))
    assert max(entry.layers.area for entry in regalia.check(resized, clips="Jump").figures) < 0.002
