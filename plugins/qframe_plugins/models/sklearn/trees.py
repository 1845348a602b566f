"""Random forests and boosted trees."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

import qframe
from qframe_plugins.models.sklearn.base import SklearnModel


class RandomForest(SklearnModel):
    """scikit-learn's random forest (Breiman, 2001) on every lag of every feature.

    Each tree grows on a small draw of the rows, which keeps a forest on a million rows to minutes.
    """

    name = "random_forest"

    trees: int = Field(100, ge=1, le=100_000)
    """How many trees are averaged."""
    depth: int = Field(12, ge=1, le=1000)
    """The most splits from a tree's root to a leaf."""
    min_leaf: int = Field(20, ge=1)
    """The fewest training rows in a leaf."""
    row_share: float = Field(0.1, gt=0, le=1)
    """How many rows each tree draws, with replacement, as a share of the training rows."""
    column_share: float = Field(0.33, gt=0, le=1)
    """The share of the columns that each split chooses among."""

    def estimator(self, task: qframe.Task, seed: int) -> Any:
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        forest = RandomForestRegressor if task == "regression" else RandomForestClassifier
        return forest(
            n_estimators=self.trees,
            max_depth=self.depth,
            min_samples_leaf=self.min_leaf,
            max_samples=self.row_share,
            max_features=self.column_share,
            random_state=seed,
        )


class XGBoost(SklearnModel):
    """Gradient-boosted trees from XGBoost (Chen and Guestrin, 2016) on every lag of every feature.

    It needs the `xgboost` extra.
    """

    name = "xgboost"
    framework = "xgboost"
    requires: ClassVar[Mapping[str, str]] = {
        "xgboost": 'pip install ".[xgboost]" in the qframe folder'
    }

    trees: int = Field(200, ge=1, le=100_000)
    """How many rounds of boosting there are."""
    depth: int = Field(4, ge=1, le=1000)
    """The most splits from a tree's root to a leaf."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    """The share of each tree's correction that is kept."""
    min_leaf: float = Field(20.0, ge=0)
    """XGBoost's `min_child_weight`: in regression, the fewest training rows in a leaf."""
    row_share: float = Field(0.8, gt=0, le=1)
    """The share of the training rows that each tree draws."""
    column_share: float = Field(1.0, gt=0, le=1)
    """The share of the columns that each tree draws."""

    def estimator(self, task: qframe.Task, seed: int) -> Any:
        from xgboost import XGBClassifier, XGBRegressor

        booster = XGBRegressor if task == "regression" else XGBClassifier
        return booster(
            n_estimators=self.trees,
            max_depth=self.depth,
            learning_rate=self.learning_rate,
            min_child_weight=self.min_leaf,
            subsample=self.row_share,
            colsample_bytree=self.column_share,
            random_state=seed,
            n_jobs=1,
        )
