"""Where one clip ends on the pose that another starts on, the loose parts agree."""

import numpy as np
import pytest

import regalia

import rigs
from rigs import clip, part

SOLVERS = pytest.mark.parametrize("solver", ["rods", "mesh"])
CLIPS = [
    clip("Idle", rotation={"top": [[0, 0, 0, 0], [0.5, 1, 0, 0], [1, 0, 0, 0]]}),
    clip("Strike", offset={"top": [[0, 0, 0, 0], [0.2, 0, 0, 0.5], [0.6, 0, 0, 0.5], [0.8, 0, 0, 0]]}),
    clip("Lean", offset={"top": [[0, 0, 0, 0], [0.5, 0, 0, 0], [0.8, 0.5, 0, 0]]}),
    clip("Leaning", offset={"top": [[0, 0.5, 0, 0], [0.5, 0.51, 0, 0], [1, 0.5, 0, 0]]}),
    clip("Run", offset={"top": [[0, 0, 0, -0.5], [0.25, 0, 0.05, -0.5], [0.5, 0, 0, -0.5]]}),
]
PAIRS = [("Idle", "Strike"), ("Strike", "Idle"), ("Strike", "Lean"), ("Lean", "Leaning"), ("Strike", "Strike")]


def caped(solver, weight=1, **top):
    legs = [part(name, "root", (x, 0, 0)) for name, x in (("a", 0.3), ("b", -0.3))]
    rows = rigs.row(weight=weight, pendulum={"damping": 2, "stiffness": 2, "angle": 80})
    sheets = [rigs.sheet([-0.2, 0, 0.2], drop=0.8)]
    return rigs.character(legs, rows, clips=CLIPS, sheets=sheets, solver=solver, travel={"Run": [0, 0, 4]}, **top)


def hem(file, name, time):
    """Where the middle of the last row is, from the joint that it hangs from."""
    return (file.world("sheet_x01_y03", name, time) - file.world("top", name, time))[:3, 3]


def pop(file, before, after):
    return np.linalg.norm(hem(file, before, 9) - hem(file, after, 0))


@SOLVERS
def test_clips_meet_with_no_snap_and_still_swing_and_trail(solver):
    apart, joined = (rigs.baked(caped(solver, joins=joins)) for joins in (False, True))
    assert min(pop(apart, "Strike", "Idle"), pop(apart, "Lean", "Leaning")) > 0.05
    assert max(pop(joined, *pair) for pair in PAIRS) < 0.002
    times = np.arange(25) / 30
    own, free = (np.array([hem(file, "Strike", time) for time in times]) for file in (joined, apart))
    assert np.ptp(own[:, 2]) > 0.25
    steps, free_steps = (np.linalg.norm(np.diff(each, axis=0), axis=1) for each in (own, free))
    assert steps[-6:].max() < free_steps.max()
    assert hem(joined, "Run", 0.2)[2] == hem(apart, "Run", 0.2)[2] < -0.1


@SOLVERS
def test_a_clip_is_baked_alike_alone(solver):
    character = caped(solver, joins=True)
    among, alone = (rigs.baked(character, clips=clips).named_tracks("Leaning") for clips in (None, "Leaning"))
    for key, track in among.items():
        np.testing.assert_array_equal(alone[key][1], track[1])


@SOLVERS
def test_follows_says_which_clip_comes_first(solver):
    file = rigs.baked(caped(solver, joins=True, follows={"Lean": "R*"}, loop={"Lean": False}))
    assert pop(file, "Run", "Lean") < 0.002 < 0.1 < pop(file, "Idle", "Lean")
    assert pop(file, "Lean", "Leaning") < 0.002


def test_check_measures_a_pop_as_the_file_shows_it():
    character = caped("rods")
    report, file = regalia.check(character), rigs.baked(character)
    (finding,) = (each for each in report.findings if (each.kind, each.clip) == ("pop", "Leaning"))
    assert (finding.severity, finding.part) == ("warning", "Lean")
    jump = np.linalg.norm(file.vertices("Lean", 9) - file.vertices("Leaning", 0), axis=1).max()
    (entry,) = (each for each in report.figures if each.clip == "Leaning")
    assert entry.pop == pytest.approx(jump / np.ptp(file.vertices()[:, 1]), rel=0.02)
    assert not [each for each in regalia.check(caped("rods", joins=True)).findings if each.kind == "pop"]


def test_a_pop_that_joins_cannot_mend_fails_the_check():
    report = regalia.check(caped("rods", {"Leaning": 0}, joins=True, wind=[0, 0, 5]), clips=["Lean", "Leaning"])
    assert ("pop", "error", "Leaning") in [(each.kind, each.severity, each.clip) for each in report.findings]


def test_a_clip_that_follows_another_pose_and_passes_for_a_loop_is_a_warning():
    tilted = clip("Tilted", rotation={"top": [[0, 90, 0, 0], [1, 90, 0, 0]]})
    parts = [part("arm", "top", (0, 1, 0)), *rigs.links("c", 2)]
    character = rigs.character(parts, rigs.chain("c0"), clips=[CLIPS[0], tilted], follows={"Idle": "Tilted"})
    with pytest.warns(regalia.RegaliaWarning, match="'Idle' is taken for a loop"):
        regalia.bake(character)


def test_an_unknown_clip_is_a_warning():
    with pytest.warns(regalia.RegaliaWarning, match="no clip matches 'Idel'. Did you mean 'Idle'"):
        caped("rods", follows={"Lean": "Idel"})
