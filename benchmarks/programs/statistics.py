"""Summaries of data, and estimates of hidden states."""

import numpy as np

from .common import Array, Inputs, Namespace, seeded, uniform


def group_by_inputs(full: bool) -> Inputs:
    n, groups = (1 << 25, 1000) if full else (400, 8)
    rng = seeded()
    keys = rng.random(n, dtype=np.float32)
    return [keys, rng.random(n), np.linspace(0, 1, groups + 1, dtype=np.float32)]


def group_by(xp: Namespace, keys: Array, values: Array, edges: Array) -> Array:
    """Count, mean and spread of the values in each bin of the keys, by sort and searchsorted."""
    order = xp.argsort(keys)
    keys, values = xp.take(keys, order), xp.take(values, order)
    bounds = xp.searchsorted(keys, edges)
    counts = xp.astype(bounds[1:] - bounds[:-1], values.dtype)

    def group_mean(x: Array) -> Array:
        running = xp.take(xp.cumulative_sum(x, include_initial=True), bounds)
        return (running[1:] - running[:-1]) / xp.clip(counts, min=1.0)

    mean = group_mean(values)
    spread = xp.sqrt(xp.clip(group_mean(values**2) - mean**2, min=0.0))
    return xp.stack([counts, mean, spread])


def kalman_batch_inputs(full: bool) -> Inputs:
    tracks = 100_000 if full else 10
    steps = uniform(seeded(), -0.5, 1.0, (20, tracks, 2), np.float32)
    return [np.cumsum(steps, axis=0)]


def kalman_batch(xp: Namespace, measurements: Array) -> Array:
    """A constant-velocity Kalman filter on each of many tracks: 4 states, 2 observed."""
    steps, tracks, _ = measurements.shape
    like = {"dtype": measurements.dtype, "device": measurements.device}
    identity = xp.eye(4, **like)
    move = identity + xp.eye(4, k=2, **like)
    observe = xp.eye(2, 4, **like)
    process_noise, sensor_noise = 0.05 * identity, 0.5 * xp.eye(2, **like)
    x = xp.zeros((tracks, 4, 1), **like)
    p = xp.broadcast_to(10 * identity, (tracks, 4, 4))
    for step in range(steps):
        x = move @ x
        p = move @ p @ move.T + process_noise
        innovation = measurements[step, :, :][:, :, None] - observe @ x
        s = observe @ p @ observe.T + sensor_noise
        gain = p @ observe.T @ xp.linalg.inv(s)
        x = x + gain @ innovation
        p = (identity - gain @ observe) @ p
    return x[:, :, 0]


def viterbi_inputs(full: bool) -> Inputs:
    steps, sequences, states, symbols = (40, 4096, 45, 500) if full else (6, 5, 4, 7)
    rng = seeded()
    transition = np.log(rng.dirichlet(np.ones(states), states))
    emission = np.log(rng.dirichlet(np.ones(symbols), states))
    return [rng.integers(symbols, size=(steps, sequences)), transition, emission]


def viterbi(xp: Namespace, observed: Array, transition: Array, emission: Array) -> Array:
    """The likeliest states of a hidden Markov model, for many sequences at once."""
    score = xp.take(emission.T, observed[0, :], axis=0)
    pointers = []
    for step in range(1, observed.shape[0]):
        candidates = score[:, :, None] + transition
        pointers.append(xp.argmax(candidates, axis=1))
        score = xp.max(candidates, axis=1) + xp.take(emission.T, observed[step, :], axis=0)
    path = [xp.argmax(score, axis=1, keepdims=True)]
    for previous in reversed(pointers):
        path.append(xp.take_along_axis(previous, path[-1], axis=1))
    return xp.concat(path[::-1], axis=1)


def epidemic_inputs(full: bool) -> Inputs:
    n = 500_000 if full else 20
    rng = seeded()
    return [uniform(rng, 0.4, 1.2, n), uniform(rng, 0.2, 0.5, n), uniform(rng, 0.1, 0.3, n)]


def epidemic(xp: Namespace, contact: Array, onset: Array, recovery: Array) -> Array:
    """A forecast from an ensemble of SEIR models, whose history is recorded day by day."""
    days = 90
    history = xp.empty((days, contact.shape[0]), dtype=contact.dtype, device=contact.device)
    infectious = xp.full_like(contact, 1e-3)
    exposed = xp.zeros_like(contact)
    susceptible = 1 - infectious
    for day in range(days):
        infected = susceptible * (1 - xp.exp(-contact * infectious))
        fallen_ill = onset * exposed
        susceptible -= infected
        exposed += infected - fallen_ill
        infectious += fallen_ill - recovery * infectious
        history[day, :] = infectious
    overloaded = xp.astype(history > 0.2, history.dtype)
    return xp.stack(
        [xp.mean(history, axis=1), xp.max(history, axis=1), xp.mean(overloaded, axis=1)]
    )
