"""A short, repeatable run of `fuzzing.py`."""

import pytest

import fuzzing
import judges
import samples


@pytest.mark.parametrize("name", samples.ALL)
def test_damage_gives_a_valid_result_or_an_error(name):
    if name == "t3d":
        judges.extra("manifold3d")
    outcomes = {}
    for seed, path in fuzzing.trials(name, range(60)):
        print(f"seed {seed}")
        outcomes[seed] = fuzzing.attempt(path)
    assert any(outcomes.values()), "the damage is too coarse to get far into the parser"
