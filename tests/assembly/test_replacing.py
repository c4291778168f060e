"""`replace`: attachments that take the place of a VRM's own springs and colliders."""

import numpy as np
import pytest

import regalia

import avatars
import rigs

STIFF = rigs.chain("braid0", "own", stiffness=300, damping=20, collide=[])


def shaken(*attachments, **top):
    """Where the braid's end is while the character is moved to and fro."""
    hero = regalia.load(rigs.define(avatars.new(), *attachments, **top)).spawn()
    places = []
    for tick in range(90):
        hero.move((0.3 * np.sin(tick / 6), 0, 0.3 * np.sin(tick / 9)))
        hero.step(1 / 60)
        places.append(hero.joint("braid3")[:3, 3])
    return np.array(places)


pytestmark = pytest.mark.filterwarnings("ignore:.*left out:regalia.errors.RegaliaWarning")


def test_a_chain_that_replaces_moves_as_if_the_file_had_no_springs():
    alone = shaken(STIFF, inherit=False)
    np.testing.assert_allclose(shaken(STIFF | {"replace": True}), alone, atol=1e-6)
    assert np.abs(shaken(STIFF) - alone).max() > 0.02
    np.testing.assert_allclose(shaken(STIFF | {"replace": True, "simulate": False}), shaken(inherit=False), atol=1e-6)


def test_check_says_where_both_run():
    for replace, count in ((False, 1), (True, 0)):
        report = regalia.check(regalia.load(rigs.define(avatars.new(), STIFF | {"replace": replace})))
        assert sum(each.kind == "doubled" for each in report.findings) == count


def test_the_files_springs_meet_a_lozenge_that_replaces_their_own_and_a_vrm_has_it():
    larger = rigs.lozenge("spine2", "spine2_collider1", radius=0.4, replace=True)
    hero = regalia.load(rigs.define(avatars.new(), larger)).spawn()
    hero.step(1)
    assert np.linalg.norm(hero.joint("braid3")[:3, 3] - hero.joint("spine2")[:3, 3]) > 0.41
    colliders = avatars.written("rig.toml")["extensions"]["VRMC_springBone"]["colliders"]
    assert [each["shape"]["sphere"]["radius"] for each in colliders] == [pytest.approx(0.4)]


def test_a_lozenge_that_has_nothing_to_replace_is_refused():
    with pytest.raises(regalia.RegaliaError, match=r"no lozenge 'spine2_collider' to replace\. Did you mean"):
        regalia.load(rigs.define(avatars.new(), rigs.lozenge("spine2", "spine2_collider", replace=True)))
