"""Row-by-row steps on (n, trials, classes) arrays, which NumPy would do a short row at a time."""

import numpy as np

from sparsesop.kernel import kernel, lean_kernel


@kernel
def centre_shares(mass: np.ndarray, tol: float) -> None:
    """Turn each row into shares of its total, less their mean over the nodes.

    Subtracting the mean stops a large class from winning everywhere by its mass alone. A row
    whose total is below `tol` times the largest is solver noise, and becomes zero.
    """
    n, n_trials, n_classes = mass.shape
    totals, peak = np.zeros((n, n_trials)), np.zeros(n_trials)
    for i in range(n):
        for t in range(n_trials):
            total = 0.0
            for c in range(n_classes):
                mass[i, t, c] = max(mass[i, t, c], 0.0)
                total += mass[i, t, c]
            totals[i, t], peak[t] = total, max(peak[t], total)
    mean, heard = np.zeros((n_trials, n_classes)), np.zeros(n_trials)
    for i in range(n):
        for t in range(n_trials):
            if totals[i, t] <= max(tol * peak[t], 1e-300):
                totals[i, t] = 0.0
            scale = 1 / totals[i, t] if totals[i, t] else 0.0
            heard[t] += totals[i, t] > 0
            for c in range(n_classes):
                mass[i, t, c] *= scale
                mean[t, c] += mass[i, t, c]
    for i in range(n):
        for t in range(n_trials):
            if totals[i, t]:
                scale = 1 / heard[t]
                for c in range(n_classes):
                    mass[i, t, c] -= scale * mean[t, c]


def lengths(x: np.ndarray) -> np.ndarray:
    """Return the Euclidean length of each row, and 0 for one that is only rounding."""
    squares = np.einsum("...c,...c->...", x, x)
    return np.sqrt(np.where(squares > 1e-24, squares, 0.0))


@lean_kernel
def softmax_rows(x: np.ndarray) -> None:
    """Turn each row of a matrix of logits into probabilities."""
    for i in range(len(x)):
        top, total = -np.inf, 0.0
        for c in range(x.shape[1]):
            top = max(top, x[i, c])
        for c in range(x.shape[1]):
            x[i, c] = np.exp(x[i, c] - top)
            total += x[i, c]
        for c in range(x.shape[1]):
            x[i, c] /= total
