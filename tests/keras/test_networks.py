"""The Keras definition against stock layers, and the kernels against the Keras definition."""

from dataclasses import replace

import numpy as np
import pytest

from qframe_plugins.models.keras import _keras
from qframe_plugins.models.keras._keras import keras, tf
from qframe_plugins.models.keras._layers import KernelNetwork
from qframe_plugins.models.keras._network import Design
from qframe_plugins.models.keras._sequences import Batch

PAPER = Design(features=1, lookback=240, units=25, outputs=2, dropout=0.0, learning_rate=0.001)
PAPER_MHA = replace(PAPER, heads=5, head_size=5)
SMALL = replace(PAPER, features=3, lookback=9, units=7, outputs=1)
SMALL_MHA = replace(SMALL, heads=2, head_size=5)


def weights_of(design):
    """Keras's initial weights, moved so that no bias is zero and attention is far from uniform."""
    weights = _keras.initial_weights(design, 0)
    return weights + np.random.default_rng(1).normal(0, 0.1, len(weights)).astype(np.float32)


def batch_of(design, count, n):
    random = np.random.default_rng(2)
    sequences = random.standard_t(3, (count, design.lookback - 1 + n, design.features))
    labels = random.normal(size=(count, n))
    labels = labels > 0 if design.outputs == 2 else labels
    labelled = random.random((count, n)) < 0.8
    return Batch(sequences.astype(np.float32), labels.astype(np.float32), labelled)


def keras_gradient(model, batch, mask=1.0):
    @tf.function
    def compute():
        with tf.GradientTape() as tape:
            outputs = model.read(model.lstm(tf.constant(batch.sequences)) * mask)
            loss = _keras.mean_loss(outputs, tf.constant(batch.labels), batch.labelled)
        return outputs, loss, tape.gradient(loss, model.trainable_variables)

    outputs, loss, gradients = compute()
    return outputs.numpy(), float(loss), [g.numpy().ravel() for g in gradients]


def assert_same_gradients(ours, theirs):
    for mine, part in zip(
        np.split(ours, np.cumsum([len(g) for g in theirs])), theirs, strict=False
    ):
        np.testing.assert_allclose(mine, part, rtol=0, atol=1e-4 * np.abs(part).max() + 1e-7)
    assert len(ours) == sum(len(g) for g in theirs)


def test_the_papers_lstm_has_2752_weights():
    assert len(_keras.initial_weights(PAPER, 0)) == 4 * 25 * (1 + 25 + 1) + 2 * (25 + 1) == 2752


def test_last_query_attention_equals_full_attention_at_that_position():
    model = _keras.network(PAPER_MHA, "cpu", weights_of(PAPER_MHA)).model
    full = keras.layers.MultiHeadAttention(5, 5)
    full.build((None, 240, 25), (None, 240, 25))
    full.set_weights(model.attention.get_weights())
    states = np.random.default_rng(0).normal(size=(3, 239 + 4, 25)).astype(np.float32)
    windows = [tf.constant(states[:, j : j + 240]) for j in range(4)]
    expected = np.stack([model.head(full(w, w))[:, -1] for w in windows], axis=1)
    np.testing.assert_allclose(model.read(tf.constant(states)), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("design", "count", "n"),
    [(PAPER, 16, 32), (PAPER, 35, 1), (PAPER_MHA, 16, 32), (SMALL, 5, 4), (SMALL_MHA, 21, 12)],
)
def test_kernels_give_the_outputs_loss_and_gradients_of_keras(design, count, n):
    weights, batch = weights_of(design), batch_of(design, count, n)
    outputs, loss, gradients = keras_gradient(_keras.network(design, "cpu", weights).model, batch)
    kernels = KernelNetwork(design, weights)
    np.testing.assert_allclose(kernels.outputs(batch.sequences), outputs, atol=2e-5)
    our_loss, our_gradient = kernels.loss_and_gradient(batch)
    assert our_loss == pytest.approx(loss, rel=1e-5)
    assert_same_gradients(our_gradient, gradients)


def test_gradients_reach_the_first_step_when_the_memory_is_long():
    weights, batch = weights_of(PAPER), batch_of(PAPER, 4, 1)
    weights[25:2600] *= 0.1
    weights[2600:2625], weights[2625:2650] = -4, 6  # the biases of the input and forget gates
    batch.sequences[:, 1:] = 0  # so the input kernel learns from the first step alone
    _, _, gradients = keras_gradient(_keras.network(PAPER, "cpu", weights).model, batch)
    assert np.abs(gradients[0]).max() > 1e-5
    assert_same_gradients(KernelNetwork(PAPER, weights).loss_and_gradient(batch)[1], gradients)


def test_kernel_dropout_is_a_scaled_mask_on_the_hidden_states():
    weights, batch = weights_of(SMALL_MHA), batch_of(SMALL_MHA, 16, 40)
    kernels = KernelNetwork(replace(SMALL_MHA, dropout=0.2), weights)
    _, gradient = kernels.loss_and_gradient(batch)
    mask = kernels.mask.transpose(2, 0, 1)
    assert np.unique(mask).tolist() == [0, 1.25]
    assert (mask == 0).mean() == pytest.approx(0.2, abs=0.02)
    model = _keras.network(SMALL_MHA, "cpu", weights).model
    assert_same_gradients(gradient, keras_gradient(model, batch, mask)[2])


def test_kernels_take_the_rmsprop_steps_of_keras():
    weights, batch = weights_of(SMALL_MHA), batch_of(SMALL_MHA, 21, 12)
    ours, theirs = KernelNetwork(SMALL_MHA, weights), _keras.network(SMALL_MHA, "cpu", weights)
    for _ in range(5):
        assert ours.train(batch) == pytest.approx(theirs.train(batch), rel=1e-5)
    assert np.abs(theirs.weights() - weights).mean() > 1e-3
    np.testing.assert_allclose(ours.weights(), theirs.weights(), atol=2e-6)


def test_saturated_gates_agree_with_keras():
    weights, batch = weights_of(SMALL_MHA), batch_of(SMALL_MHA, 21, 12)
    batch.sequences[:, ::3] *= 1000
    expected = _keras.network(SMALL_MHA, "cpu", weights).outputs(batch.sequences)
    ours = KernelNetwork(SMALL_MHA, weights).outputs(batch.sequences)
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("design", [SMALL, SMALL_MHA])
@pytest.mark.parametrize("kernel", [True, False])
def test_no_label_in_a_shared_sequence_sees_a_later_day(design, kernel):
    weights, sequences = weights_of(design), batch_of(design, 21, 12).sequences
    network = KernelNetwork(design, weights) if kernel else _keras.network(design, "cpu", weights)
    before = network.outputs(sequences)
    for label in range(1, 12):
        changed = sequences.copy()
        changed[:, design.lookback - 1 + label :] += 1
        after = network.outputs(changed)
        np.testing.assert_array_equal(after[:, :label], before[:, :label])
        assert (after[:, label] != before[:, label]).all()
