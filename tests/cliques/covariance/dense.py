"""Dense references: the Gaussian log-likelihood and iterative conditional fitting."""

import numpy as np
from scipy.linalg.blas import dger


def log_likelihood(covariance, scatter):
    """Return the mean log-likelihood of samples whose covariance is `scatter`."""
    trace = np.trace(np.linalg.solve(covariance, scatter))
    return -(trace + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2


def conditional_fitting(adjacency, scatter, tol=1e-14, max_sweeps=5000):
    """Return the likeliest covariance with the graph's zeros (Chaudhuri, Drton and Richardson).

    Each variable in turn is regressed on its neighbours' rows of C[-i, -i]^-1 x. Rank-one updates
    keep that inverse, so a sweep costs n^3 times the degree rather than n^4. Sweeps end when one
    gains less than `tol` in log-likelihood per variable.
    """
    n, covariance = len(scatter), np.diag(np.diag(scatter))
    neighbors = [np.setdiff1d(np.flatnonzero(row), [i]) for i, row in enumerate(adjacency)]
    for _ in range(max_sweeps):
        gain, inverse = 0.0, np.asfortranarray(np.linalg.inv(covariance))
        for i, near in enumerate(neighbors):
            old = inverse[:, i].copy()
            inverse = dger(-1 / old[i], old, old, a=inverse, overwrite_a=True)
            inverse[i], inverse[:, i] = 0.0, 0.0
            rows = inverse[:, near].T
            moments = np.vstack([rows, old]) @ scatter
            slopes = np.linalg.solve(moments[:-1] @ rows.T, moments[:-1, i])
            residual = scatter[i, i] - slopes @ moments[:-1, i]
            gain += (moments[-1] @ old / old[i] - 1 - np.log(old[i] * residual)) / 2
            new = slopes @ rows
            covariance[i, near] = covariance[near, i] = slopes
            covariance[i, i] = residual + new[near] @ slopes
            new[i] = -1.0
            inverse = dger(1 / residual, new, new, a=inverse, overwrite_a=True)
        if gain < tol * n:
            return covariance
    raise AssertionError("iterative conditional fitting did not converge")
