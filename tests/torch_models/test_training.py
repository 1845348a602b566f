"""The training loop, through the bundled models and one written as a third party would."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from torch import nn

import qframe
from model_data import alone, explained, planted
from qframe_plugins.models.torch import Decoder, Lifa, Linear, Mlp, TorchLstm, TorchModel
from qframe_plugins.models.torch._examples import sequences


class Convolution(TorchModel):
    """One filter over the whole window."""

    name = "convolution"

    def network(self, features):
        return nn.Sequential(nn.Flatten(), nn.Linear(self.lookback * features, 1))


every_model = pytest.mark.parametrize("kind", [Linear, Mlp, TorchLstm, Decoder, Lifa, Convolution])
QUICK = {"lookback": 4, "batch_size": 128, "learning_rate": 0.01, "patience": 0}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    torch.set_num_threads(1)


@every_model
def test_it_learns_a_lag_and_a_category_in_the_labels_units(kind):
    data, steps = planted(4, lag=1), []
    fitted = kind(**QUICK, epochs=30).fit(replace(data, progress=steps.append), seed=0)
    # The lag alone explains 70%, and with the category 94%.
    assert explained(fitted.predict(data.validation), data.validation_labels) > 0.8
    (losses,) = fitted.losses
    assert len(losses.train) == 30
    assert 0.03 < losses.train[-1] / data.labels.var() < 0.4
    assert steps == sorted(steps)
    assert steps[-1] == 1


@every_model
def test_it_classifies_with_probabilities(kind):
    data = planted(4, task="classification")
    fitted = kind(**QUICK, epochs=12).fit(data, seed=0)
    chance = fitted.predict(data.validation)
    assert ((chance >= 0) & (chance <= 1)).all()
    assert np.mean((chance > 0.5) == data.validation_labels) > 0.8
    assert fitted.losses[0].train[-1] < 0.5 < fitted.losses[0].train[0] < 1


@every_model
def test_seeds_settle_every_number_and_pickling_keeps_them(kind):
    data, model = planted(4), kind(**QUICK, epochs=2)
    first, again = (model.fit_ensemble(data, [1, 2]) for _ in range(2))
    predictions = first.predict(data.validation)
    assert predictions.shape == (len(data.validation), 2)
    assert (predictions[:, 0] != predictions[:, 1]).all()
    np.testing.assert_array_equal(again.predict(data.validation), predictions)
    restored = pickle.loads(pickle.dumps(first))
    np.testing.assert_array_equal(restored.predict(data.validation), predictions)


@pytest.mark.parametrize("kind", [Linear, Mlp, Decoder])
def test_a_stacked_member_is_the_one_trained_alone(kind):
    """Up to rounding, which a long training would amplify."""
    data, model = planted(4), kind(**QUICK, epochs=3, weight_decay=5e-3)
    together = model.fit_ensemble(data, [1, 2, 3])
    for number in range(3):
        single = model.fit(data, number + 1)
        np.testing.assert_allclose(together.losses[number].train, single.losses[0].train, rtol=1e-4)
        ours = together.predict(data.validation)[:, number]
        np.testing.assert_allclose(ours, single.predict(data.validation), atol=1e-5, rtol=0)


@every_model
def test_a_prediction_does_not_depend_on_the_rest_of_the_block(kind):
    data = planted(14)
    fitted = kind(**QUICK | {"lookback": 14}, epochs=1).fit(data, seed=0)
    predictions = fitted.predict(data.validation)
    for position in (0, 5, 118, len(predictions) - 1):
        assert fitted.predict(alone(data.validation, position)) == predictions[position]
    nothing = replace(data.inputs, rows=np.arange(0), time=np.arange(0))
    assert fitted.predict(nothing).shape == (0,)


@every_model
def test_rows_after_the_training_rows_do_not_change_the_fit(kind):
    data, model = planted(4), kind(**QUICK, epochs=2)
    values = data.inputs.values.copy()
    values[data.validation.rows] = 100
    changed = replace(data, inputs=replace(data.inputs, values=values))
    predictions = [model.fit(one, seed=0).predict(data.inputs) for one in (data, changed)]
    np.testing.assert_array_equal(*predictions)


def test_a_sequence_model_reads_no_further_back_than_it_was_trained_to():
    data = planted(50)
    fitted = Decoder(lookback=50, epochs=1).fit(data, seed=0)
    last = alone(data.validation, len(data.validation) - 1)

    def with_changed(row):
        return fitted.predict(replace(last, values=last.values + (last.depth == row)[:, None]))

    # Training histories have 20 rows, and this is the asset's 24th.
    assert with_changed(3) == fitted.predict(last) != with_changed(4)


@given(st.integers(1, 30), st.sets(st.integers(0, 95), min_size=1))
def test_sequences_hold_each_label_once_at_its_own_row(lookback, chosen):
    block, rows = planted(lookback, assets=5).inputs, np.array(sorted(chosen))
    numbered = np.arange(1, len(block.depth) + 1, dtype=np.float32)
    inputs = replace(block, values=numbered[:, None], rows=rows, time=rows)
    ends, labels = sequences(inputs, numbered[rows])
    labelled = ~np.isnan(labels)
    assert ends.lookback <= lookback
    assert labelled[-1, -1]
    np.testing.assert_array_equal(labels[labelled], numbered[rows])
    np.testing.assert_array_equal(ends.windows()[labelled][:, 0], numbered[rows])


@pytest.mark.parametrize("kind", [Mlp, Lifa])
def test_early_stopping_keeps_each_members_best_epoch(kind):
    data = planted(4, assets=10)
    model = kind(**QUICK | {"patience": 3}, epochs=500, validation=0.3)
    assert (model.validation_share, kind(patience=0).validation_share) == (0.3, 0)
    fitted = model.fit_ensemble(data, [0, 1, 2])
    errors = (fitted.predict(data.validation) - data.validation_labels[:, None]) ** 2
    for losses, error in zip(fitted.losses, errors.mean(0), strict=True):
        assert len(losses.train) == np.argmin(losses.validation) + 4 < 500
        assert error == pytest.approx(min(losses.validation), rel=1e-3)


@pytest.mark.parametrize(("averaging", "huber"), [(0, 0), (0.5, 0), (0, 0.3)])
def test_the_loop_equals_torchs_adam(averaging, huber):
    data = planted(2)
    inputs = replace(data.inputs, codes=data.inputs.codes[:, :0], vocabulary_sizes=())
    model = Convolution(
        lookback=2, epochs=20, batch_size=9999, weight_decay=0.1, averaging=averaging, huber=huber
    )
    torch.manual_seed(7)
    network = model.network(3)
    optimiser = torch.optim.Adam(network.parameters(), lr=2e-3, weight_decay=0.1)
    windows, labels = torch.tensor(inputs.windows()), torch.tensor(data.labels).double()
    mean, deviation = labels.mean(), labels.std(correction=0)
    loss, outputs = nn.HuberLoss(delta=huber or 1e9), []
    for _ in range(20):
        optimiser.zero_grad()
        (2 * loss(network(windows)[:, 0].double(), (labels - mean) / deviation)).backward()
        optimiser.step()
        outputs.append(network(windows)[:, 0].detach().double())
    # In a linear network, the mean weights give the mean output.
    expected = torch.stack(outputs[-10 if averaging else -1 :]).mean(0) * deviation + mean
    ours = model.fit(replace(data, inputs=inputs), seed=7).predict(inputs)
    np.testing.assert_allclose(ours, expected, atol=1e-6, rtol=0)


def test_labels_that_never_differ_are_predicted():
    data = planted(1)
    fitted = Mlp(epochs=1).fit(replace(data, labels=np.full_like(data.labels, 3)), seed=0)
    assert (fitted.predict(data.validation) == 3).all()


def test_lifa_explains_itself_with_weights_that_sum_to_one():
    data = planted(4)
    lags, factors = Lifa(lookback=4, epochs=1, category_size=1).fit(data, 0).explain(data.inputs)
    assert list(lags.frame.index) == list(factors.frame.columns) == ["a", "b", "c", "category 1.1"]
    assert list(lags.frame.columns) == ["0", "1", "2", "3"]
    np.testing.assert_allclose([lags.frame.sum(axis=1), factors.frame.sum(axis=1)], 1, rtol=1e-5)


@pytest.mark.parametrize("kind", [Linear, Mlp, TorchLstm, Decoder, Lifa])
@pytest.mark.parametrize("rate", [1e3, 1e12])
def test_a_diverging_fit_names_the_remedy(kind, rate):
    with pytest.raises(qframe.FitError, match=r"diverged: in epoch \d.*model\.learning_rate"):
        kind(**QUICK | {"learning_rate": rate}, epochs=2).fit(planted(4), seed=0)


def test_other_failures_name_their_cause():
    class Wide(Convolution):
        def network(self, features):
            return nn.Linear(features, 2)

    data = planted(1)
    nothing = replace(data.inputs, rows=np.arange(0), time=np.arange(0))
    with pytest.raises(qframe.FitError, match=r"returned shape \(\d+, 1, 2\).*must return"):
        Wide().fit(data, 0)
    with pytest.raises(qframe.FitError, match='no device "cuda:99"'):
        Linear(device="cuda:99").fit(data, 0)
    with pytest.raises(qframe.FitError, match="no validation rows"):
        Linear(patience=1).fit(replace(data, validation=nothing), 0)
    with pytest.raises(qframe.FitError, match="at least 2 training rows"):
        Linear().fit(replace(data, inputs=nothing), 0)


def test_options():
    assert [Linear(device=name).uses_gpu for name in ("cpu", "cuda", "mps")] == [False, True, True]
    with pytest.raises(ValidationError, match="device"):
        Linear(device="gpu")
    with pytest.raises(ValidationError, match="multiple of heads = 5"):
        Decoder(heads=5)
    decoder = Decoder()
    assert (decoder.weight_decay, decoder.dropout, decoder.epochs) == (5e-3, 0.2, 40)
