"""A module beside the plugin file, which a cluster's workers have to be sent."""

import numpy as np


def solve(x, y):
    return np.linalg.solve(x.T @ x + 1e-3 * np.eye(x.shape[1]), x.T @ y)
