"""A projection: a joint that is moved out of lozenges, with no mass and no memory. It has only an axis to find."""

from regalia.maths.arrays import WIDTH, Array
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, vec
from regalia.simd.vectors import rotate, transform_point, unit, unpack_matrix, unpack_trs


@routine
def aim(block: Record, work: Record, parents: Array, pose: Array, matrices: Array) -> None:
    """Point `work.axis` at the `toward` nodes. One that hangs below has no matrix yet, so it is taken as animated."""
    for lane in range(WIDTH):
        node = block.toward[lane]
        if node >= 0:
            point = vec(0.0, 0.0, 0.0)
            if block.toward_below >> lane & 1:
                while node != block.parent[lane]:
                    translation, rotation, scale = unpack_trs(pose[node])
                    point, node = translation + rotate(rotation, point * scale), parents[node]
            point = transform_point(unpack_matrix(matrices[node]), point)
            direction = unit(point - _in_lane(work.pivot, lane), _in_lane(work.axis, lane))
            work.axis[0, lane], work.axis[1, lane], work.axis[2, lane] = direction.x, direction.y, direction.z


@inline
def _in_lane(vectors: Array, lane: int) -> Vec:
    return vec(vectors[0, lane], vectors[1, lane], vectors[2, lane])
