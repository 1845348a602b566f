"""Least squares and the scikit-learn adapter. XGBoost is tested in workers, with its strategy."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

import qframe
from model_data import alone, explained, planted
from qframe_plugins.models.sklearn import LeastSquares, RandomForest, SklearnModel


class Plain(SklearnModel):
    """As a third party would write it."""

    name = "plain"

    def estimator(self, task, seed):
        return LinearRegression() if task == "regression" else LogisticRegression()


@pytest.mark.parametrize("ridge", [0, 0.5])
def test_least_squares_equals_scikit_learn_over_several_batches(ridge):
    data = planted(12, assets=1500, lag=2)
    plain = Ridge(ridge * len(data.labels)) if ridge else LinearRegression()
    plain.fit(data.inputs.table().astype(float), data.labels.astype(float))
    ours = LeastSquares(lookback=12, ridge=ridge).fit(data, 0).predict(data.validation)
    np.testing.assert_allclose(ours, plain.predict(data.validation.table()), atol=1e-10, rtol=0)


@pytest.mark.parametrize("other", [0, 0.1, 1e6])
def test_least_squares_is_unmoved_by_units_levels_and_constant_columns(other):
    data = planted(1)
    first, second, _ = data.inputs.values.T
    values = np.column_stack([1e-6 * first, 1e9 * (second + 5), np.full_like(first, other)])
    odd = replace(data, inputs=replace(data.inputs, values=values))
    clean = replace(data, inputs=replace(data.inputs, values=data.inputs.values * [1, 1, 0]))
    predictions = [LeastSquares().fit(one, 0).predict(one.inputs) for one in (odd, clean)]
    np.testing.assert_allclose(*predictions, atol=1e-7, rtol=0)


MODELS = [LeastSquares(lookback=2), Plain(lookback=2)]
MODELS.append(RandomForest(lookback=2, trees=10, row_share=1, column_share=1, min_leaf=5))
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)


@every_model
def test_it_learns_a_lag_and_a_category_in_the_labels_units(model):
    data = planted(2, lag=1)
    fitted = pickle.loads(pickle.dumps(model.fit(data, seed=2**63)))
    predictions = fitted.predict(data.validation)
    assert explained(predictions, data.validation_labels) > 0.85
    assert fitted.predict(alone(data.validation, 9)) == pytest.approx(predictions[9], abs=1e-8)


@every_model
def test_it_classifies_with_probabilities(model):
    data = planted(2, task="classification")
    chance = model.fit(data, 0).predict(data.validation)
    assert ((chance >= 0) & (chance <= 1)).all()
    assert np.mean((chance > 0.5) == data.validation_labels) > 0.85


@every_model
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_labels_that_never_differ_are_predicted(model, task):
    data = planted(2, task=task)
    fitted = model.fit(replace(data, labels=np.ones_like(data.labels)), 0)
    assert (fitted.predict(data.validation) == 1).all()


@pytest.mark.parametrize("model", [RandomForest(trees=3, min_leaf=2), Plain(max_rows=100)])
def test_the_seed_settles_the_fit(model):
    data = planted(1)
    one, same, other = model.fit_ensemble(data, [1, 1, 2]).predict(data.validation).T
    assert (one == same).all()
    assert (one != other).any()


def test_failures_name_their_cause():
    class OnlyRegression(Plain):
        def estimator(self, task, seed):
            return LinearRegression()

    with pytest.raises(qframe.FitError, match="LinearRegression, which has no predict_proba"):
        OnlyRegression().fit(planted(1, task="classification"), 0)
    wide = planted(10_000, assets=1000)
    with pytest.raises(qframe.FitError, match="max_rows to 16,665 or less"):
        Plain(lookback=10_000).fit(wide, 0)
    with pytest.raises(qframe.FitError, match="30,003 columns, past the limit"):
        LeastSquares(lookback=10_000).fit(wide, 0)


def test_declaring_models_imports_no_framework():
    script = (
        "import sys, qframe_plugins.models.torch, qframe_plugins.models.sklearn;"
        "print(*{'torch', 'sklearn', 'xgboost', 'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
