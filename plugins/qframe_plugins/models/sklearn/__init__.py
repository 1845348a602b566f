"""Models on flat tables, and the base class of any scikit-learn estimator. It imports none."""

import qframe
from qframe_plugins.models.sklearn.base import SklearnModel
from qframe_plugins.models.sklearn.least_squares import LeastSquares
from qframe_plugins.models.sklearn.trees import RandomForest, XGBoost

__all__ = ["LeastSquares", "RandomForest", "SklearnModel", "XGBoost"]


@qframe.hookimpl
def register_models() -> list[type[qframe.Model]]:
    return [LeastSquares, RandomForest, XGBoost]
