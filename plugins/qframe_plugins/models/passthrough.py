"""A feature used as the prediction, with no fitting."""

import qframe
from qframe import Floats


class Passthrough(qframe.Signal):
    """Predicts one feature as it is, in that feature's units. A missing value is no view."""

    name = "passthrough"

    feature: str | None = None
    """The feature column to use. It may be left out when there is only one."""
    negate: bool = False
    """Predict minus the feature, so that low values rank first."""

    def predict(self, features: dict[str, Floats]) -> Floats:
        if self.feature is None and len(features) > 1:
            raise qframe.StrategyError(f"set `feature` to one of: {qframe.listing(features)}.")
        name = self.feature or next(iter(features))
        if name not in features:
            raise qframe.StrategyError(f"no feature {name!r}. {qframe.suggest(name, features)}")
        return -features[name] if self.negate else features[name]


@qframe.hookimpl
def register_models() -> list[type[qframe.Model]]:
    return [Passthrough]
