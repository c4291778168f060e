"""What `pyproject.toml` asks for on the systems that lack some wheels. `docs/wheels.py` checks it against an index."""

import tomllib

import pytest
from packaging.requirements import Requirement

import judges

PROJECT = tomllib.loads((judges.ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def asked_for(platform, machine):
    extras = (each for listed in PROJECT["optional-dependencies"].values() for each in listed)
    system = {"sys_platform": platform, "platform_machine": machine}
    requirements = map(Requirement, [*PROJECT["dependencies"], *extras])
    return [each for each in requirements if not each.marker or each.marker.evaluate(system)]


@pytest.mark.parametrize(
    ("platform", "machine", "numba", "lacking"),
    [
        ("linux", "x86_64", "0.68.1", set()),
        ("linux", "aarch64", "0.68.1", set()),
        ("win32", "AMD64", "0.68.1", set()),
        ("win32", "ARM64", "0.68.1", {"DracoPy", "meshopt", "lzallright"}),
        ("darwin", "arm64", "0.68.1", set()),
        ("darwin", "x86_64", "0.62.1", set()),
    ],
)
def test_each_system_is_asked_for_what_it_has_wheels_of(platform, machine, numba, lacking):
    requirements = asked_for(platform, machine)
    assert [numba in each.specifier for each in requirements if each.name == "numba"] == [True]
    assert {each.name for each in asked_for("linux", "x86_64")} - {each.name for each in requirements} == lacking
