"""Each kernel from its definition, and small graphs to try them on."""

import numpy as np


def random_affinities(seed, *, directed, n=24, density=0.15):
    """Return weights with a loop, an isolated node, a separate pair and, if directed, a sink."""
    rng = np.random.default_rng(seed)
    a = rng.lognormal(0, 0.7, (n, n)) * (rng.random((n, n)) < density)
    a[-3:], a[:, -3:] = 0, 0
    a[0, 0], a[-2, -3] = 1.5, 2.0
    if directed:
        a[1] = 0
    return a if directed else a + a.T


def walk(a):
    degree = a.sum(axis=1, keepdims=True)
    return a / np.where(degree > 0, degree, 1)


def chain(a):
    """Return P and pi."""
    if (a == a.T).all():
        return walk(a), a.sum(axis=1) / a.sum()
    p = 0.99 * walk(a)
    p += (1 - p.sum(axis=1, keepdims=True)) / len(a)
    values, vectors = np.linalg.eig(p.T)
    pi = vectors[:, values.real.argmax()].real
    return p, pi / pi.sum()


def laplacian(a):
    return np.diag(a.sum(axis=1)) - a


def damped(a, theta):
    return walk(a) * np.exp(-theta / np.where(a > 0, a, 1))


def correlation(a, theta):
    z = np.linalg.inv(np.eye(len(a)) - (w := damped(a, theta)))
    r, s = z.sum(axis=1), w.T @ z.sum(axis=0)
    b, m = r * s / s.sum(), s[:, None] * (z @ w) * r / s.sum()
    covariance = np.diag(b) + m + m.T - np.outer(b, b)
    sd = np.sqrt(np.where(s > 0, np.diag(covariance), 1))
    result = covariance / np.outer(sd, sd)
    np.fill_diagonal(result, 1)
    return result


def normalised_commute_time(a, alpha):
    p, pi = chain(a)
    root = np.sqrt(np.where(pi > 0, pi, 1))
    t = root[:, None] * p / root
    return np.linalg.inv(np.eye(len(a)) - alpha * (t + t.T) / 2)


def commute_time(a):
    both = a if (a == a.T).all() else a + a.T
    return np.linalg.pinv(laplacian(both), hermitian=True, rtol=1e-12)


def uncentred_diffusion_map(a, steps):
    p, pi = chain(a)
    power = np.linalg.matrix_power(p, steps)
    return power / np.where(pi > 0, pi, np.inf) @ power.T


def diffusion_map(a, steps):
    centring = np.eye(len(a)) - 1 / len(a)
    return centring @ uncentred_diffusion_map(a, steps) @ centring


def regularised_laplacian(a, alpha):
    return np.linalg.inv(np.eye(len(a)) + alpha * laplacian(a))


def netkit(a, nodes, codes):
    known = np.eye(max(codes) + 1)[codes]
    beliefs = np.tile(known.mean(axis=0), (len(a), 1))
    for sweep in range(99):
        beliefs[nodes] = known
        kept = 0.99**sweep if sweep else 0
        vote = np.where(a.any(axis=1)[:, None], walk(a) @ beliefs, beliefs)
        beliefs = kept * beliefs + (1 - kept) * vote
    beliefs[nodes] = known
    return beliefs


KERNELS = {
    "sop": (correlation, {"theta": 0.4}),
    "normalised-commute-time": (normalised_commute_time, {"alpha": 0.9}),
    "commute-time": (commute_time, {}),
    "diffusion-map": (diffusion_map, {"steps": 3}),
    "uncentred-diffusion-map": (uncentred_diffusion_map, {"steps": 2}),
    "regularised-laplacian": (regularised_laplacian, {"alpha": 2.0}),
}
