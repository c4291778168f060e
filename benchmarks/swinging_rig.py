"""The rig of the `dynamics` and `bake` workloads: 283 pendula and 5 capsules on a moving root."""

import math
from pathlib import Path

import numpy as np

import regalia

RATE = 60
RADIUS = 0.015
#: Each capsule's centre, half-extents and radius: head, shoulders, torso and two legs.
CAPSULES = [
    ((0, 0.62, 0), (0, 0.02, 0), 0.1),
    ((0, 0.4, 0), (0.16, 0, 0), 0.1),
    ((0, 0.16, 0), (0, 0.14, 0), 0.16),
    ((0.1, -0.42, 0), (0, 0.34, 0), 0.11),
    ((-0.1, -0.42, 0), (0, 0.34, 0), 0.11),
]


def chains() -> list[tuple[tuple[float, ...], tuple[float, ...], int]]:
    """Each chain's first joint, its bone, and its number of joints: 28 of hair, and 13 of a cape."""
    around = [(math.sin(angle), math.cos(angle)) for angle in np.linspace(0.9, 2 * math.pi - 0.9, 28)]
    hair = [((0.125 * x, 0.68, 0.125 * z), (0.01 * x, -0.06, 0.01 * z), 5) for x, z in around]
    cape = [((x, 0.46, -0.14), (0.03 * x, -0.1, -0.01), 11) for x in np.linspace(-0.2, 0.2, 13).tolist()]
    return hair + cape


def root_keys(frames: int) -> np.ndarray:
    """(frames, 5): the time, the root's position, and its turn about Y in degrees."""
    times = np.arange(frames) / RATE
    waves = [np.sin(2 * np.pi * rate * times) for rate in (0.5, 2, 0.7, 0.4)]
    return np.stack([times, 0.15 * waves[0], 1 + 0.04 * waves[1], 0.1 * waves[2], 35 * waves[3]], 1)


def load(folder: Path, frames: int) -> regalia.Character:
    """The rig with one clip, "Move". Its cones are wide, since the peer has none. Whole capsules collide."""
    keys = root_keys(frames)
    lines = ['[[component]]\nname = "body"\ncuboids = [{ from = [-0.1, -1, -0.1], to = [0.1, 0.7, 0.1] }]']
    for number, (start, bone, count) in enumerate(chains()):
        for link in range(count):
            parent, offset = (f"chain{number}_{link - 1}", bone) if link else ("body", start)
            lines.append(f'[[component]]\nname = "chain{number}_{link}"\nparent = "{parent}"\noffset = {list(offset)}')
    turns = [[time, 0, turn, 0] for time, turn in keys[:, [0, 4]].tolist()]
    lines.append('[[clip]]\nname = "Move"\ninterpolation = "linear"')
    lines += [f"offset.body = {keys[:, :4].tolist()}", f"rotation.body = {turns}"]
    (folder / "rig.toml").write_text("\n".join(lines))
    attachments = [
        *(
            regalia.LozengeAttachment(name=f"capsule{number}", joint="body", position=centre, size=size, radius=radius)
            for number, (centre, size, radius) in enumerate(CAPSULES)
        ),
        regalia.ChainAttachment(name="chains", joint="chain*_0", pendulum=regalia.Pendulum(radius=RADIUS, angle=170)),
    ]
    return regalia.load(
        regalia.Definition(base=folder / "rig.toml", rate=RATE, loop={"Move": False}, attachments=attachments)
    )
