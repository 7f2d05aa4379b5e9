"""Prices of options."""

import math

import numpy as np

from .common import Array, Inputs, Namespace, seeded, uniform


def option_paths_inputs(full: bool) -> Inputs:
    shape = (1 << 18, 126) if full else (50, 12)
    return [seeded().standard_normal(shape, np.float32)]


def option_paths(xp: Namespace, normals: Array) -> Array:
    """Asian, knock-out and lookback calls at four volatilities, from antithetic random paths."""
    spot, strike, barrier, rate, years = 100.0, 105.0, 140.0, 0.03, 0.5
    dt = years / normals.shape[1]
    shocks = xp.concat([normals, -normals], axis=0)
    prices = []
    for volatility in (0.1, 0.2, 0.3, 0.4):
        returns = (rate - 0.5 * volatility**2) * dt + volatility * math.sqrt(dt) * shocks
        paths = spot * xp.exp(xp.cumulative_sum(returns, axis=1))
        final = paths[:, -1]
        asian = xp.clip(xp.mean(paths, axis=1) - strike, min=0.0)
        knock_out = xp.where(xp.any(paths > barrier, axis=1), 0.0, xp.clip(final - strike, min=0.0))
        lookback = final - xp.min(paths, axis=1)
        prices.append(xp.stack([xp.mean(payoff) for payoff in (asian, knock_out, lookback)]))
    return math.exp(-rate * years) * xp.stack(prices)


def binomial_tree_inputs(full: bool) -> Inputs:
    options, steps = (16_384, 160) if full else (6, 10)
    rng = seeded()
    levels = np.arange(-steps, steps + 1, 2, dtype=np.float64)
    return [uniform(rng, 80, 120, (options, 1)), uniform(rng, 0.1, 0.5, (options, 1)), levels]


def binomial_tree(xp: Namespace, strike: Array, volatility: Array, levels: Array) -> Array:
    """American puts by Cox, Ross and Rubinstein's tree, which loses a node at every step."""
    steps = levels.shape[0] - 1
    spot, rate, dt = 100.0, 0.03, 1 / steps
    up = xp.exp(volatility * math.sqrt(dt))
    chance = (math.exp(rate * dt) - 1 / up) / (up - 1 / up)
    stock = spot * up**levels
    value = xp.clip(strike - stock, min=0.0)
    for _ in range(steps):
        stock = stock[:, :-1] * up
        held = math.exp(-rate * dt) * (chance * value[:, 1:] + (1 - chance) * value[:, :-1])
        value = xp.maximum(held, strike - stock)
    return value[:, 0]
