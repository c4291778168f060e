"""The `skinning` workload on UsdSkel. Only its two skinning calls are timed."""

import json
import sys
import time

import numpy as np
from pxr import Gf, UsdSkel, Vt

job = np.load(sys.argv[1])
matrices = np.ascontiguousarray(job["matrices"].transpose(0, 2, 1))
transforms = Vt.Matrix4dArray.FromNumpy(matrices)
normal_transforms = Vt.Matrix3dArray.FromNumpy(np.linalg.inv(matrices[:, :3, :3]).transpose(0, 2, 1).copy())
joints = Vt.IntArray.FromNumpy(job["joints"].astype(np.int32).reshape(-1))
weights = Vt.FloatArray.FromNumpy(job["weights"].reshape(-1))
times = []
for _ in range(140):
    points, normals = (Vt.Vec3fArray.FromNumpy(job[name]) for name in ("positions", "normals"))
    start = time.perf_counter()
    UsdSkel.SkinPointsLBS(Gf.Matrix4d(1), transforms, joints, weights, 4, points, True)
    UsdSkel.SkinNormalsLBS(Gf.Matrix3d(1), normal_transforms, joints, weights, 4, normals, True)
    times.append(time.perf_counter() - start)
np.save(sys.argv[2], np.array([points, normals]))
print(json.dumps({"seconds": min(times)}))
