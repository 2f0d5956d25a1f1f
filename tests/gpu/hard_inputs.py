"""Seeded warps that are hard to reduce. Each function returns a list of rows of 32."""

import random

import numpy as np

# Significant bits and the largest exponent.
FLOATS = {"F16": (11, 15), "BF16": (8, 127), "F32": (24, 127), "F64": (53, 1023)}


def one_lane_each(special, rest):
    return [[special if lane == winner else rest() for lane in range(32)] for winner in range(32)]


def integer_warps(bits):
    """Bit patterns, as unsigned numbers."""
    rng = random.Random(bits)
    powers = [1 << shift for shift in range(bits)]
    edges = [(sign * power + nudge) % 2**bits for power in powers for sign in (1, -1) for nudge in (-1, 0, 1)]
    extremes = [0, 2**bits - 1, 2 ** (bits - 1), 2 ** (bits - 1) - 1]
    warps = [[edge] * 32 for edge in edges]
    for source in (edges, extremes):
        warps += [rng.choices(source, k=32) for _ in range(64)]
    warps += [[rng.getrandbits(bits) for _ in range(32)] for _ in range(64)]
    for extreme in extremes:
        warps += one_lane_each(extreme, lambda: rng.getrandbits(bits))
    # Each word from a few values: ties above, and below them lanes whose better words must not count.
    words = [0, 1, 2**31 - 1, 2**31, 2**32 - 1]
    for _ in range(128):
        few = rng.sample(words, 2)
        warps.append([sum(rng.choice(few) << s for s in range(0, bits, 32)) % 2**bits for _ in range(32)])
    for low in range(8, bits, 8):
        warps += [
            [rng.getrandbits(low) | top << low for _ in range(32)] for top in (1, 2 ** (bits - low) - 1)
        ]
    return warps


def float_warps(dtype):
    """Python floats, which the caller rounds to the type."""
    precision, top = FLOATS[dtype]
    rng = random.Random(precision)
    unit, largest = 2.0**-precision, (2 - 2.0 ** (1 - precision)) * 2.0**top
    smallest_normal, denormal = 2.0 ** (1 - top), 2.0 ** (2 - top - precision)

    def ordinary():
        return rng.uniform(-4, 4)

    warps = [[ordinary() for _ in range(32)] for _ in range(64)]
    specials = [np.inf, -np.inf, np.nan, -np.nan, largest, -largest, denormal, -denormal, 0.0, -0.0]
    for special in specials:
        warps += [[special] * 32, *one_lane_each(special, ordinary), *one_lane_each(special, lambda: 0.0)]
    warps += one_lane_each(0.0, lambda: -0.0) + one_lane_each(1.5, lambda: rng.choice([np.nan, -np.nan]))
    warps += [rng.choices(rng.sample([*specials, 1.0, -1.0], 3), k=32) for _ in range(256)]
    warps += [[denormal * rng.randint(-3, 3) for _ in range(32)] for _ in range(32)]
    warps += [[smallest_normal * ordinary() for _ in range(32)] for _ in range(32)]
    # Every scale, with neighbours that are near and far.
    for _ in range(512):
        exponent, span = rng.randint(2 - top, top - 2), rng.choice([0, 2, precision, 2 * precision])
        warps.append([ordinary() * 2.0 ** (exponent - rng.randint(0, span)) for _ in range(32)])
    # Cancellation, and values that differ only in their last bits.
    for _ in range(64):
        half = [ordinary() for _ in range(15)]
        warps.append(rng.sample([*half, *(-value for value in half), unit, ordinary() * unit], 32))
        warps.append([rng.choice([1, -1]) * (1 + 2 * unit * rng.randint(0, 3)) for _ in range(32)])
        warps.append([-1 - 2 * unit * rng.randint(0, 100) for _ in range(32)])
    # One large value, and others that each rounding loses. A tree of six levels fails on these.
    for small in (unit, unit * 0.99, unit / 2 * 0.99, unit / 4 * 0.99, unit / 8 * 0.99, unit / 32 * 0.99):
        warps += one_lane_each(1.0, lambda small=small: small)
    for lanes in ([1, 2, 3, 4, 8, 16], [1, 2, 3, 4, 8, 16, 24], [1, 2, 4, 8, 16, 24], [1, 2, 4, 8, 16]):
        for first in range(32):
            warps.append([1.0 if i == first else unit * (i ^ first in lanes) for i in range(32)])
    return warps
