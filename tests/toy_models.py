"""Models that fit in milliseconds. They live in a module of their own so that workers find them."""

import numpy as np

import qframe


class Weights(qframe.Fitted):
    def __init__(self, weights, intercept=0.0):
        self.weights, self.intercept = weights, intercept

    def predict(self, inputs):
        return inputs.table() @ self.weights + self.intercept


class Ridge(qframe.Model):
    """Ridge regression on a seeded bootstrap sample."""

    name = "ridge"
    penalty: float = 1.0

    def fit(self, data, seed):
        rows = np.random.default_rng(seed).integers(0, len(data.inputs), len(data.inputs))
        x, y = data.inputs.table(rows).astype(float), data.labels[rows]
        gram = x.T @ x + (self.penalty + 1e-6) * np.eye(x.shape[1])
        return Weights(np.linalg.solve(gram, x.T @ (y - y.mean())), y.mean())


class Spy(qframe.Model):
    """Predicts the highest label that it was shown."""

    name = "spy"

    def fit(self, data, seed):
        highest = np.concatenate([data.labels, data.validation_labels]).max()
        return Weights(np.zeros(data.inputs.table().shape[1]), highest)


class NextRow(qframe.Fitted):
    def predict(self, inputs):
        return inputs.values.take(inputs.rows + 1, axis=0, mode="clip")[:, 0]


class Peeker(qframe.Model):
    """Predicts the next row's feature, which is the future."""

    name = "peeker"

    def fit(self, data, seed):
        return NextRow()
