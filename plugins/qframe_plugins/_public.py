"""The names that `qframe_plugins` offers."""

from qframe_plugins.costs.fees import Borrow, Bps, BuySell, HalfSpread
from qframe_plugins.costs.liquidity import SquareRootImpact
from qframe_plugins.features.column import Column
from qframe_plugins.features.earnings import Fundamentals, Surprise
from qframe_plugins.features.prices import Momentum, Return, Rsi, SmaRatio, Volatility, VolumeChange
from qframe_plugins.labels.earnings import EpsSurprise
from qframe_plugins.labels.returns import AboveMedian, ForwardReturn
from qframe_plugins.models.keras import LSTM, AttentionLSTM
from qframe_plugins.models.passthrough import Passthrough
from qframe_plugins.models.sklearn import LeastSquares, RandomForest, SklearnModel, XGBoost
from qframe_plugins.models.torch import Decoder, Lifa, Linear, Mlp, TorchLstm, TorchModel
from qframe_plugins.rules.median_rank import MedianRank
from qframe_plugins.rules.quantile import Quantile
from qframe_plugins.rules.surprise_threshold import SurpriseThreshold
from qframe_plugins.sources.bloomberg import BloombergEps
from qframe_plugins.sources.crsp import Crsp
from qframe_plugins.sources.datastream import DatastreamRi
from qframe_plugins.sources.french import FrenchFactors
from qframe_plugins.sources.index_members import IndexMembers
from qframe_plugins.sources.ohlcv import Ohlcv
from qframe_plugins.sources.table import UserTable
from qframe_plugins.sources.yahoo import Yahoo

__all__ = [
    "LSTM",
    "AboveMedian",
    "AttentionLSTM",
    "BloombergEps",
    "Borrow",
    "Bps",
    "BuySell",
    "Column",
    "Crsp",
    "DatastreamRi",
    "Decoder",
    "EpsSurprise",
    "ForwardReturn",
    "FrenchFactors",
    "Fundamentals",
    "HalfSpread",
    "IndexMembers",
    "LeastSquares",
    "Lifa",
    "Linear",
    "MedianRank",
    "Mlp",
    "Momentum",
    "Ohlcv",
    "Passthrough",
    "Quantile",
    "RandomForest",
    "Return",
    "Rsi",
    "SklearnModel",
    "SmaRatio",
    "SquareRootImpact",
    "Surprise",
    "SurpriseThreshold",
    "TorchLstm",
    "TorchModel",
    "UserTable",
    "Volatility",
    "VolumeChange",
    "XGBoost",
    "Yahoo",
]
