"""Distances to a lozenge, and the ways out of one. All of it is in the lozenge's own coordinates.

A lozenge is every point within a radius of a box whose half-extents may be zero. So one method serves all
eight shapes: measure to the box, and compare with the lozenge's radius plus that of the capsule.
"""

import numpy as np

from regalia.simd.jit import inline, routine
from regalia.simd.lanes import (
    Lanes,
    Mask,
    Vec,
    any_lane,
    copysign,
    cross,
    dot,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    vec,
)
from regalia.simd.vectors import clamp, length, reject, unit, unit_reject

#: Even a bare rod keeps this far from a sharp box, so that a contact always has a direction. In metres.
SKIN = 2e-4
#: Overlaps below this many metres are rounding.
SLACK = 2e-6
#: Within this fraction of the radius from the box, the contact's normal is no guide to the smallest rotation that
#: frees a rod, and a search is made instead.
_DEEP = 0.4
#: That search tries this many directions, after which Newton's method is near enough.
_RAYS = 16
#: Their cosines and sines. Rounding makes the zeros exact: sin(π) is otherwise 1e-16, which starts a rig that is
#: symmetric about a plane on its way out of that plane.
_COMPASS = np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS).view(float).reshape(_RAYS, 2).round(15)
#: This many halvings narrow a half turn to a few millionths of a radian.
_HALVINGS = 21
_TINY = 1e-12


@inline
def gap_to(point: Vec, size: Vec) -> Vec:
    """From the nearest point of the box to a point."""
    return point - clamp(point, -size, size)


@inline
def signed_distance(point: Vec, size: Vec) -> tuple[Lanes, Vec]:
    """A point's distance from the box, negative inside it, and the direction of the shortest way out."""
    gap = gap_to(point, size)
    distance = length(gap)
    beyond = abs(point) - size
    inner = maximum(beyond.x, maximum(beyond.y, beyond.z))
    face = select(
        beyond.y >= inner, vec(0.0, 1.0, 0.0), select(beyond.x >= inner, vec(1.0, 0.0, 0.0), vec(0.0, 0.0, 1.0))
    )
    outside = distance > 1e-7
    return select(outside, distance, inner), select(outside, gap / maximum(distance, _TINY), copysign(face, point))


@inline
def closest(start: Vec, direction: Vec, near: Lanes, far: Lanes, size: Vec) -> tuple[Lanes, Vec]:
    """Where `start + t * direction` comes nearest to the box, for t from `near` to `far`: t, and the gap there.

    The direction has length 1.
    """
    if size.x > 0 or size.z > 0:
        t = _nearest(start, direction, near, far, size)
        return t, gap_to(start + direction * t, size)
    # The box is a segment along Y. Go to the point nearest its line, but not past those nearest its two ends.
    level = direction.x * direction.x + (direction.z * direction.z + _TINY)
    approach = -start.x * direction.x - start.z * direction.z
    middle, half = approach - start.y * direction.y, abs(direction.y) * size.y
    t = clamp(approach / level, clamp(middle - half, near, far), clamp(middle + half, near, far))
    point = start + direction * t
    return t, vec(point.x, point.y - clamp(point.y, -size.y, size.y), point.z)


@routine
def _nearest(start: Vec, direction: Vec, near: Lanes, far: Lanes, size: Vec) -> Lanes:
    """The t of `closest`, for any box.

    The squared distance is convex in t, and its slope is linear between the values of t at which a coordinate
    crosses a face's plane. So narrow the interval to those, and one interpolation is exact.
    """
    low, high = near, far
    low_slope = dot(gap_to(start + direction * low, size), direction)
    high_slope = dot(gap_to(start + direction * high, size), direction)
    for extent, position, speed in (
        (size.x, start.x, direction.x),
        (size.y, start.y, direction.y),
        (size.z, start.z, direction.z),
    ):
        if extent > 0:
            inverse = 1.0 / copysign(maximum(abs(speed), _TINY), speed)
            for plane in (-extent, extent):
                t = clamp((plane - position) * inverse, near, far)
                slope = dot(gap_to(start + direction * t, size), direction)
                rises, falls = (slope >= 0.0) & (t < high), (slope < 0.0) & (t > low)
                low, low_slope = select(falls, t, low), select(falls, slope, low_slope)
                high, high_slope = select(rises, t, high), select(rises, slope, high_slope)
    return low + (high - low) * clamp(low_slope / minimum(low_slope - high_slope, -1e-30), 0.0, 1.0)


@inline
def _swung(wanted: Vec, sideways: Vec, progress: Lanes) -> Vec:
    """`wanted` rotated toward `sideways`: not at all at 0, by 90° at 1/2, by 180° at 1."""
    rest = 1.0 - progress
    cosine, sine = rest * rest - progress * progress, rest * progress * 2.0
    return (wanted * cosine + sideways * sine) / (rest * rest + progress * progress)


@routine
def _search(
    pivot: Vec, wanted: Vec, near: Lanes, far: Lanes, size: Vec, radius: Lanes, lanes: Mask, hinge: Vec, directed: Mask
) -> tuple[Vec, Mask]:
    """The nearest free direction along any of some great circles through `wanted`, and whether there is one.

    The blocked directions form a convex cone, so each circle leaves it once and bisection finds where. A hinge
    has two ways to rotate, and a directed one only the first.
    """
    hinged = dot(hinge, hinge) > 0.5
    first = unit_reject(cross(hinge, wanted), wanted)
    second = cross(wanted, first)
    best, found = splat(1.0), wanted
    for ray in range(_RAYS):
        allowed = lanes & ~hinged
        if ray == 0:
            allowed = lanes
        elif 2 * ray == _RAYS:
            allowed = lanes & ~directed
        sideways = first * _COMPASS[ray, 0] + second * _COMPASS[ray, 1]
        blocked, free, trial = splat(0.0), best, best * 0.9999
        for halving in range(_HALVINGS):
            if not any_lane(allowed):
                break
            _, gap = closest(pivot, _swung(wanted, sideways, trial), near, far, size)
            is_free = dot(gap, gap) >= radius * radius
            if halving == 0:
                allowed &= is_free
            blocked, free = select(is_free, blocked, trial), select(is_free, trial, free)
            trial = (blocked + free) * 0.5
        best, found = select(allowed, free, best), select(allowed, _swung(wanted, sideways, free), found)
    return found, best < 1.0


@inline
def _rotated(wanted: Vec, direction: Vec, t: Lanes, gap: Vec, near: Lanes, far: Lanes, radius: Lanes) -> Vec:
    """One step of Newton's method from a direction, for which `closest` gave `t` and `gap`.

    The contact, made linear, sets a least cosine with the gap. This is the nearest direction to `wanted` that has it.
    """
    square, along = dot(gap, gap), dot(gap, direction)
    distance, inverse_square = sqrt(square), 1.0 / square
    # A gap along the side is square to the rod, but for rounding, which is as large as the rotation of a bare rod.
    gap -= direction * select((t > near) & (t < far), along, 0.0)
    # A contact along the side is with the sphere about the nearest point, whose tangent has a closed form.
    is_at_tip, span = t >= far * 0.9999, t * t + square
    is_tangent, inverse = (t > 0.0) & ~is_at_tip, distance * inverse_square
    depth = select(is_tangent, radius * t - distance * sqrt(maximum(span - radius * radius, 0.0)), radius - distance)
    least = depth * (1.0 / select(is_tangent, span, far)) + select(is_at_tip, along * inverse, 0.0)
    sine_squared, least = maximum(1.0 - least * least, 0.0), clamp(least, -1.0, 1.0)
    across = dot(wanted, gap)
    own = 1.0 - across * across * inverse_square
    sideways = wanted - gap * (across * inverse_square)
    if any_lane(own < 0.01):  # The two are nearly parallel, so one rejection is not exact.
        sideways, own = unit_reject(wanted, gap * inverse), splat(1.0)
    rotated = sideways * sqrt(sine_squared * (1.0 / own)) + gap * (least * inverse)
    return select(across * inverse >= least, wanted, rotated)


@inline
def rotate_out(
    pivot: Vec,
    wanted: Vec,
    t: Lanes,
    gap: Vec,
    near: Lanes,
    far: Lanes,
    size: Vec,
    radius: Lanes,
    lanes: Mask,
    hinge: Vec,
    directed: Mask,
) -> tuple[Vec, Mask]:
    """The direction nearest to `wanted` in which a capsule about `pivot` is clear, and the lanes that rotated.

    `t` and `gap` are what `closest` gives for `wanted`. `hinge` is the normal of a hinge's plane, or zero.
    No rotation can free a capsule whose pivot is buried, so it is only kept from going deeper than its pivot,
    which is calm on the way in and on the way out.
    """
    radius, square = maximum(radius, SKIN), dot(gap, gap)
    radius = select(near > 0.0, radius, minimum(radius, length(gap_to(pivot, size)) - SKIN))
    hit = lanes & (square < (radius - SLACK) * (radius - SLACK)) & (radius > SKIN / 2) & (far > 0.0)
    hinged, deep = dot(hinge, hinge) > 0.5, radius * radius * _DEEP**2
    direction = wanted
    searching = hit & (hinged | (square < deep))
    if any_lane(searching):
        direction, found = _search(pivot, wanted, near, far, size, radius, searching, hinge, directed)
        hit &= found | ~searching
        t, gap = closest(pivot, direction, near, far, size)
    refining = hit & ~hinged
    for _ in range(10):
        if not any_lane(refining):
            break
        previous = direction
        direction = select(refining, _rotated(wanted, direction, t, gap, near, far, radius), direction)
        refining &= dot(direction - previous, direction - previous) > 2e-6
        if any_lane(refining):
            t, gap = closest(pivot, direction, near, far, size)
            overshot = refining & (dot(gap, gap) < deep)
            if any_lane(overshot):
                direction, refining = select(overshot, previous, direction), refining & ~overshot
    return direction, hit


@inline
def push_out(point: Vec, size: Vec, radius: Lanes) -> Vec:
    """The shortest translation that takes a sphere out; zero if it is clear."""
    distance, normal = signed_distance(point, size)
    return normal * maximum(radius - distance, 0.0)


@routine
def back_out(start: Vec, axis: Vec, far: Lanes, size: Vec, radius: Lanes, lanes: Mask) -> Lanes:
    """How far a capsule along `axis` must move against that axis to be clear; zero if it is clear already.

    Its far end is the last part to leave. The distance along a line is convex, so Newton's method from
    outside closes in on the surface without crossing it.
    """
    radius = maximum(radius, SKIN)
    _, gap = closest(start, axis, splat(0.0), far, size)
    hit = lanes & (length(gap) < radius - SLACK)
    end = start + axis * far
    retreat = dot(end, axis) + radius + dot(abs(axis), size)
    for _ in range(24):
        gap = gap_to(end - axis * retreat, size)
        clearance = length(gap) - radius
        moving = hit & (clearance > SLACK)
        if not any_lane(moving):
            break
        retreat -= select(moving, clearance / maximum(-dot(unit(gap, -axis), axis), 1e-3), 0.0)
    return select(hit, maximum(retreat, 0.0), 0.0)


@inline
def push_link(a: Vec, b: Vec, rod_a: Vec, rod_b: Vec, size: Vec, radius: Lanes, lanes: Mask) -> tuple[Vec, Vec]:
    """How the two ends of a link move to take it out, given that each can only move across its rod."""
    span = maximum(length(b - a), _TINY)
    alpha = closest(a, (b - a) * (1.0 / span), splat(0.0), span, size)[0] / span
    distance, normal = signed_distance(a + (b - a) * alpha, size)
    free_a, free_b = reject(normal, rod_a) * (1.0 - alpha), reject(normal, rod_b) * alpha
    depth = select(lanes & (distance < radius - 10 * SLACK), radius - distance, 0.0)
    # The floor keeps a link that meets a lozenge along its rods, where they cannot yield, from being flung.
    effort = depth / maximum(dot(free_a, free_a) + dot(free_b, free_b), 0.1)
    return free_a * effort, free_b * effort
