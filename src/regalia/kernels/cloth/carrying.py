"""Between joints and the sheet: where the animation puts particles, and where particles put joints and samples."""

from regalia.kernels.cloth.sheet import END, START, Sheet, SheetState
from regalia.maths.arrays import ROTATION, Array
from regalia.simd.jit import inline, routine
from regalia.simd.lanes import Record, Vec, cross, dot, load_row, load_vec, store, vec
from regalia.simd.vectors import (
    Quat,
    compose_trs,
    concatenate,
    copy_rows,
    length,
    load_quat,
    load_transform,
    multiply,
    normalised,
    reject,
    rigid,
    rotate,
    rotation_of,
    store_matrix,
    store_quat,
    store_transform,
    transform_point,
    unit,
    unit_reject,
    unpack_matrix,
    unpack_trs,
    untransform_direction,
)
from regalia.simd.views import item_or_last

#: Where a link's neighbours are nearer together than this fraction of their animated distance, the line between them
#: says little, and the link's twist fades into that of the link above.
_BUNCHED = 0.4
#: A node whose axes span less than this volume has been scaled away. What hangs from it keeps its animation.
_COLLAPSED = 1e-24


@routine
def pose(sheet: Sheet, state: SheetState, start: Array, end: Array, alpha: float) -> None:
    """Start a new step where the last one ended, and end it `alpha` of the way between two frames of matrices."""
    copy_rows(state.palette[END], state.palette[START])
    palette = state.palette[END]
    for number, slot in enumerate(sheet.slots):
        store(palette[number], load_row(start, slot.node) * (1.0 - alpha) + load_row(end, slot.node) * alpha)
        store_matrix(palette[number], concatenate(unpack_matrix(palette[number]), load_transform(slot.bind)))
    for number, particle in enumerate(sheet.particles):
        rest, guide = load_vec(particle.rest), vec(0.0, 0.0, 0.0)
        for index in range(4):
            if particle.guide_weights[index]:
                guide += _through(palette[particle.guide_slots[index]], rest) * particle.guide_weights[index]
        store(state.animated[START, number], load_vec(state.animated[END, number]))
        store(state.guides[START, number], load_vec(state.guides[END, number]))
        store(state.animated[END, number], _through(palette[particle.slot], rest))
        store(state.guides[END, number], guide)


@inline
def hold_still(state: SheetState) -> None:
    """Start a new step where the last one ended, and end it there too."""
    copy_rows(state.palette[END], state.palette[START])
    for number in range(len(state.positions)):
        store(state.animated[START, number], load_vec(state.animated[END, number]))
        store(state.guides[START, number], load_vec(state.guides[END, number]))


@inline
def _through(matrix: Array, point: Vec) -> Vec:
    return transform_point(unpack_matrix(matrix), point)


@inline
def _shortest_arc(start: Vec, end: Vec) -> Quat:
    halfway = unit(start + end, unit_reject(end, start))
    return cross(start, halfway), dot(start, halfway)


@inline
def sideways(sheet: Sheet, link: Record, points: Array) -> Vec:
    """From a link's left neighbour to its right one."""
    left, right = sheet.links[link.left], sheet.links[link.right]
    ends = load_vec(points[right.tip]) - load_vec(points[left.tip])
    return (ends + load_vec(points[right.pivot]) - load_vec(points[left.pivot])) * 0.5


@routine
def fit_links(sheet: Sheet, state: SheetState) -> None:
    """Find each link's transform at the start of the step. It lies along its particles, and across its neighbours'."""
    positions, animated = state.positions, state.animated[START]
    for number, link in enumerate(sheet.links):
        pivot, animated_pivot = load_vec(positions[link.pivot]), load_vec(animated[link.pivot])
        animated_direction = unit(load_vec(animated[link.tip]) - animated_pivot, vec(0.0, -1.0, 0.0))
        rotation = load_quat(item_or_last(state.rotations, link.parent))
        inherited = rotate(rotation, animated_direction)
        direction = unit(load_vec(positions[link.tip]) - pivot, inherited)
        rotation = multiply(_shortest_arc(inherited, direction), rotation)
        normal = direction
        if link.left != link.right:
            untwisted = rotate(rotation, reject(sideways(sheet, link, animated), animated_direction))
            wanted, width = reject(sideways(sheet, link, positions), direction), length(untwisted)
            untwisted = unit_reject(untwisted, direction)
            wanted = unit(wanted + untwisted * max(_BUNCHED * width - length(wanted), 0.0), untwisted)
            twist = direction * dot(direction, cross(untwisted, wanted)), 1.0 + dot(untwisted, wanted)
            rotation, normal = multiply(normalised(twist), rotation), cross(direction, wanted)
        rotation = normalised(rotation)
        store_quat(state.rotations[number], rotation)
        origin = pivot - rotate(rotation, animated_pivot)
        store_transform(state.transforms[number], compose_trs(origin, rotation, vec(1.0, 1.0, 1.0)))
        store(state.normals[link.tip], normal)


@inline
def place_sample(sample: Record, state: SheetState) -> tuple[Vec, Vec]:
    """A sample's position at the start of the step, and how far the joints that no link moves take it by the end."""
    rest, position, carried = load_vec(sample.rest), vec(0.0, 0.0, 0.0), vec(0.0, 0.0, 0.0)
    for index in range(4):
        weight, slot, link = sample.weights[index], sample.slots[index], sample.links[index]
        if weight:
            animated = _through(state.palette[START, slot], rest)
            if link < 0:
                position += animated * weight
                carried += (_through(state.palette[END, slot], rest) - animated) * weight
            else:
                position += transform_point(load_transform(state.transforms[link]), animated) * weight
    return position, carried


@inline
def move_joints(sheet: Sheet, state: SheetState, matrices: Array, local_pose: Array) -> None:
    """Apply the links' transforms to their joints in an animated pose, whose nodes have these matrices."""
    for number, link in enumerate(sheet.links):
        animated_parent = unpack_matrix(matrices[link.parent_node])
        parent = concatenate(load_transform(item_or_last(state.transforms, link.parent)), animated_parent)
        if abs(dot(parent[0], cross(parent[1], parent[2]))) < _COLLAPSED:
            continue
        # What this link adds to the one above, in the space of its joint's parent.
        x, y, z, origin = concatenate(load_transform(state.transforms[number]), animated_parent)
        added = (
            untransform_direction(parent, x),
            untransform_direction(parent, y),
            untransform_direction(parent, z),
            untransform_direction(parent, origin - parent[3]),
        )
        translation, rotation, _ = unpack_trs(local_pose[link.node])
        store(local_pose[link.node], transform_point(added, translation))
        store_quat(local_pose[link.node, ROTATION:], normalised(multiply(rotation_of(rigid(added)), rotation)))
