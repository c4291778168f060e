"""Reading BVH clips."""

from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import regalia
from regalia import RegaliaError, RegaliaWarning

from reference import Gltf
from samples import BVH


def test_bvh_channels_apply_in_their_written_order():
    Path("wave.bvh").write_text(BVH)
    regalia.write(regalia.read("wave.bvh"), "wave.glb")
    written = Gltf("wave.glb")
    assert_allclose(written.world("Upper Arm", "wave", 0.5)[:3, 3], [5, 7, 7], atol=1e-6)
    assert_allclose(written.world("Upper Arm_End", "wave", 0.5)[:3, 3], [5, 5, 7], atol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0 0 0 0 0 0 0 0 0\n5 6 7 90 90 0 0 0 90", "", ":18: only 0 of 2 frames are 9 numbers each"),
        ("0\n5 6 7", "x\n5 x 7", ":18: only 0 of 2 frames are 9 numbers each"),
        ("CHANNELS 3 Yrotation Xrotation Zrotation", "", ":19: 18 values do not make 2 frames of 6 channels"),
        ("OFFSET 1 0 0", "OFFSET 1 nan 0", ":7: an offset must be"),
        ("3 Yrotation", "3 Wrotation", ":8: 'wrotation' is no channel"),
        ("}\nMOTION", "MOTION", "before the skeleton is complete"),
        ("Time: 0.5", "Time: 0", "the frame time must be"),
    ],
)
def test_a_broken_bvh_names_its_line(old, new, message):
    Path("bad.bvh").write_text(BVH.replace(old, new))
    with pytest.raises(RegaliaError, match=message):
        regalia.read("bad.bvh")


def test_a_wrong_frame_count_is_a_warning():
    Path("long.bvh").write_text(BVH.replace("Frames: 2", "Frames:1"))
    with pytest.warns(RegaliaWarning, match="2 were read"):
        assert regalia.read("long.bvh").clips[0].end == 0.5


def test_a_file_with_fewer_frames_than_it_says_keeps_them():
    Path("short.bvh").write_text(BVH.replace("Frames: 2", "Frames: 3"))
    with pytest.warns(RegaliaWarning, match="it says that it has 3 frames, but 2 were read"):
        assert regalia.read("short.bvh").clips[0].tracks[0].values.tolist() == [[0, 0, 0], [5, 6, 7]]


@pytest.mark.parametrize("following", ["", "\n1 2 3 0 0 0 0 0 0"])
@pytest.mark.parametrize("broken", ["5 6", "5 x 7 90 90 0 0 0 90", "5 -nan(ind) 7 0 0 0 0 0 inf", "0 " * 10])
def test_a_frame_that_cannot_be_read_costs_only_itself(broken, following):
    text = BVH.replace("5 6 7 90 90 0 0 0 90", broken + following)
    Path("bad.bvh").write_text(text.replace("Frames: 2", "Frames: 3") if following else text)
    with pytest.warns(RegaliaWarning, match="bad.bvh:19: left out 1 frame with other than 9 numbers"):
        track = regalia.read("bad.bvh").clips[0].tracks[0]
    kept = 2 if following else 1
    assert (track.times.tolist(), track.values.tolist()) == ([0, 1][:kept], [[0, 0, 0], [1, 2, 3]][:kept])


def test_a_frame_may_run_over_several_lines():
    Path("wrapped.bvh").write_text(
        BVH.replace("0 0 0 0 0 0 0 0 0", "0 0 0 0 0 0\n0 0 0").replace("90 0 0 0", "90 0\n0 0")
    )
    assert regalia.read("wrapped.bvh").clips[0].tracks[0].values.tolist() == [[0, 0, 0], [5, 6, 7]]
