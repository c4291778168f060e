"""Molang expressions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regalia import RegaliaError
from regalia.model.molang import Expression


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2 * 3 - 8 / 4 / 2", 6),
        ("-Math.Sin(30) * -2.0f + !0", 2),
        ("q.speed > 1 && v.off != 1 ? 5 : 1 ? 6 : 7", 5),
        ("0 ? 5", 0),
        ("t.a = query.speed * 2; v.b = t.a + 1; return v.b; 99", 7),
        ("(v.unset ?? 4) + (q.speed ?? 9)", 7),
        ("math.clamp(math.lerp(0, 10, .25), 3, 9) + math.mod(-7, 4) + 1 / 0 + sqrt(-1)", 0),
        ("\n", 0),
        ("math.inverse_lerp(2, 10, 4) + math.die_roll(3, 1, 2) + math.die_roll_integer(2, 1, 6)", 11.75),
        ("q.in_range(2, 1, 3) + q.any(2, 1, 2) + q.all(2, 2, 1) + q.approx_eq(1, 1, 1)", 3),
        ("v.name = 'pig'; return (v.name == 'pig') + (v.name == 'cow') * 2;", 1),
        ("q.speed(1, 'a') + (q.other(0) ?? 4) + (c.owner->q.speed ?? 10)", 17),
        ("v.a = 1; v.b = 1; loop(10, {t.c = v.a + v.b; v.a = v.b; v.b = t.c;}); return v.b;", 144),
        ("break + continue + loop + 1", 1),
    ],
)
def test_expressions(text, value):
    assert Expression.of(text)({"query.speed": 3}) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os')", "has no meaning"),
        ("math.sinn(1)", "Did you mean 'sin'"),
        ("min(1)", "takes 2 values"),
        ("(1 + 2", r"'\)' is missing"),
        ("(" * 60 + "1" + ")" * 60, "nested too deeply"),
        ("1+" * 500 + "1", "over the limit"),
        ("loop(100, {loop(q.n, {1;});})", "over the limit of 1,024 turns"),
        ("1 ? {v.a = 1;", "ends where a value should come"),
    ],
)
def test_bad_expressions(text, message):
    with pytest.raises(RegaliaError, match=message):
        Expression.of(text)


def test_moments_take_their_own_branches():
    text = """v.sum = 0; q.n == 7 ? { return -1; };
        loop(q.n, { v.i = (v.i ?? 0) + 1; v.i == 2 ? continue; v.i > 4 ? break; v.sum = v.sum + v.i; });
        v.sum > 5 ? { v.sum = v.sum * 10; } : (v.sum = v.sum + 0.5); return v.sum;"""

    def one_by_one(n):
        total = sum(i for i in range(1, min(n, 4) + 1) if i != 2)
        return -1 if n == 7 else total * 10 if total > 5 else total + 0.5

    assert Expression.of(text)({"query.n": np.arange(9)}).tolist() == list(map(one_by_one, range(9)))


def test_a_name_that_only_one_branch_assigns_is_still_needed():
    expression = Expression.of("x ? {a = 1; b = 1;} : {a = 2;}; return a + b + (c ?? 1) + q.slot(2);")
    assert expression.names == {"x", "b", "query.slot"}
    assert expression({"query.slot": 10, "query.slot(2)": 20}) == 23


#: Each curve at a quarter and at three quarters, as it eases in, out, and both, by Penner's usual formulas.
EASINGS = {
    "quad": [(0.0625, 0.5625), (0.4375, 0.9375), (0.125, 0.875)],
    "cubic": [(0.0156, 0.4219), (0.5781, 0.9844), (0.0625, 0.9375)],
    "quart": [(0.0039, 0.3164), (0.6836, 0.9961), (0.0312, 0.9688)],
    "quint": [(0.001, 0.2373), (0.7627, 0.999), (0.0156, 0.9844)],
    "sine": [(0.0761, 0.6173), (0.3827, 0.9239), (0.1464, 0.8536)],
    "expo": [(0.0055, 0.1768), (0.8232, 0.9945), (0.0156, 0.9844)],
    "circ": [(0.0318, 0.3386), (0.6614, 0.9682), (0.067, 0.933)],
    "back": [(-0.0641, 0.1826), (0.8174, 1.0641), (-0.0997, 1.0997)],
    "elastic": [(-0.0055, 0.0884), (0.9116, 1.0055), (0.012, 0.988)],
    "bounce": [(0.0273, 0.5273), (0.4727, 0.9727), (0.1172, 0.8828)],
}


@pytest.mark.parametrize("shape", EASINGS)
def test_easings(shape):
    for side, (early, late) in zip(("in", "out", "in_out"), EASINGS[shape], strict=True):
        values = Expression.of(f"math.ease_{side}_{shape}(10, 30, t)")({"t": np.array([0, 0.25, 0.75, 1])})
        assert_allclose((values - 10) / 20, [0, early, late, 1], atol=1e-4, err_msg=side)
