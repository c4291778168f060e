"""Training data from a crowd: each frame's vertices and motion vectors, in one .npz file.

regalia demo
python examples/crowd.py regalia-demo/knight.toml crowd.npz
"""

import sys

import numpy as np

import regalia

COUNT, FRAMES, FPS = 16, 30, 30


def main(source: str, output: str) -> None:
    character, random = regalia.load(source), np.random.default_rng(0)
    crowd = character.spawn(COUNT)
    clips = random.choice(character.clips, COUNT).tolist()
    crowd.play(clips, time=random.uniform(0, 1, COUNT), speed=random.uniform(0.8, 1.2, COUNT), loop=True)
    places = [(2 * (number % 4), 0, 2 * (number // 4)) for number in range(COUNT)]
    crowd.teleport(places, rotation=random.uniform(0, 360, (COUNT, 1)) * (0, 1, 0))

    vertices, motion = [], []
    for _ in range(FRAMES):
        crowd.step(1 / FPS)
        vertices.append(crowd.vertices())
        motion.append(vertices[-1] - crowd.previous_vertices())

    # Both are (frames, instances, vertices, 3), in metres in the world.
    np.savez_compressed(output, vertices=vertices, motion=motion, triangles=crowd.triangles(), clips=clips)
    print(f"Wrote {output}: {FRAMES} frames of {COUNT} characters.")


if __name__ == "__main__":
    main(*sys.argv[1:])
