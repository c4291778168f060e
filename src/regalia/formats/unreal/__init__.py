"""Unreal Engine 1 to 3: static meshes in packages, and brushes in `.t3d` text. Lengths stay in Unreal's units."""

import numpy as np

#: From Unreal's axes (left-handed; X forward, Y right, Z up) to glTF's. It is a mirror.
AXES = np.array([[0.0, -1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]])
