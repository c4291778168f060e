"""How a humanoid's limbs and feet move in a clip, measured with none of the retargeter's code."""

import numpy as np

LIMBS = [
    (side + start, side + end)
    for side in ("left", "right")
    for start, end in (("UpperArm", "LowerArm"), ("LowerArm", "Hand"), ("UpperLeg", "LowerLeg"), ("LowerLeg", "Foot"))
]


def _sampled(track, times):
    keys = track.keys.astype(float)
    after = np.clip(np.searchsorted(track.times, times + 1e-6), 1, len(keys) - 1)
    if len(keys) == 1:
        return keys[[0] * len(times)]
    first, second = keys[after - 1], keys[after]
    alpha = np.clip((times - track.times[after - 1]) / np.diff(track.times)[after - 1], 0, 1)[:, None]
    if track.interpolation == "STEP":
        return np.where(alpha > 0.999, second, first)
    if track.path != "rotation":
        return first + alpha * (second - first)
    cosine = (first * second).sum(1, keepdims=True)
    angle = np.arccos(np.minimum(np.abs(cosine), 1)) + 1e-9
    return np.sin((1 - alpha) * angle) * first + np.sin(alpha * angle) * np.copysign(1, cosine) * second


def _matrices(quaternions):
    """By Rodrigues' formula."""
    quaternions = quaternions / np.linalg.norm(quaternions, axis=1, keepdims=True)
    skew = np.cross(np.eye(3), quaternions[:, None, :3])
    return np.eye(3) + 2 * quaternions[:, 3:, None] * skew + 2 * skew @ skew


def played(model, clip, times, nodes):
    """Node-to-model matrices (times, 4, 4), by node, for some nodes and their ancestors."""
    tracks, world = {(track.node, track.path): track for track in clip.tracks}, {-1: np.eye(4)}
    for index in sorted({above for node in nodes for above in (node, *model.ancestors(node))}):
        node = model.nodes[index]
        translation, rotation, scale = (
            _sampled(tracks[index, path], times) if (index, path) in tracks else np.array([getattr(node, path)])
            for path in ("translation", "rotation", "scale")
        )
        local = np.tile(np.eye(4), (len(times), 1, 1))
        local[:, :3, :3], local[:, :3, 3] = _matrices(rotation) * scale[:, None], translation
        world[index] = world[node.parent] @ local
    return world


def places(model, roles, clip, times):
    """Paths (times, 3), by role, of the joints of the limbs and the toes."""
    wanted = {role for limb in LIMBS for role in limb} | {"leftToes", "rightToes"}
    world = played(model, clip, times, [roles[role] for role in wanted & roles.keys()])
    return {role: world[roles[role]][:, :3, 3] for role in wanted & roles.keys()}


def leg_length(paths):
    thigh = np.linalg.norm(paths["leftLowerLeg"][0] - paths["leftUpperLeg"][0])
    return thigh + (np.linalg.norm(paths["leftFoot"][0] - paths["leftLowerLeg"][0]) if "leftFoot" in paths else thigh)


def limb_errors(ours, theirs):
    """The largest angle in degrees between each limb and the source's, once the two face the same way."""
    limbs = [limb for limb in LIMBS if ours.keys() >= set(limb) and theirs.keys() >= set(limb)]
    a, b = (np.array([paths[end] - paths[start] for start, end in limbs]) for paths in (ours, theirs))
    a, b = (bones / np.linalg.norm(bones, axis=-1, keepdims=True) for bones in (a, b))
    quarters = _matrices(np.array([[0, 0, 0, 1], [0, 1, 0, 1], [0, 1, 0, 0], [0, 1, 0, -1]], float))
    turned = max(quarters, key=lambda matrix: (a @ matrix * b).sum())
    angles = np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(a @ turned - b, axis=-1) / 2, 1)))
    return dict(zip((start for start, _ in limbs), angles.max(1), strict=True))


def still_spans(path, times, within, seconds=0.2):
    """Runs of frames, of some length, in which a path stays within a distance of where the run began."""
    spans, first = [], 0
    while first < len(times):
        away = np.linalg.norm(path[first:] - path[first], axis=1) > within
        count = away.argmax() if away.any() else len(away)
        is_long = times[first + count - 1] - times[first] >= seconds
        spans += [slice(first, first + count)] * bool(is_long)
        first += count if is_long else 1
    return spans


def planted(theirs, times):
    """Each joint of a foot, with each span in which the source holds it low and within 0.4% of a leg: 3 mm on a man."""
    leg = leg_length(theirs)
    joints = [role for role in theirs if role.endswith(("Foot", "Toes"))]
    spans = [(role, span) for role in joints for span in still_spans(theirs[role], times, 0.004 * leg)]
    return [(role, span) for role, span in spans if theirs[role][span, 1].mean() < theirs[role][:, 1].min() + 0.1 * leg]


def slides(ours, spans):
    """How far each planted joint that a character has moves over the floor."""
    paths = [ours[role][span, ::2] for role, span in spans if role in ours]
    return [np.linalg.norm(path - path[0], axis=1).max() for path in paths]
