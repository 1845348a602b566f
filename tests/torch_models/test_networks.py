"""The fast networks against Torch's own layers holding the same weights."""

import numpy as np
import pytest
import torch
from torch import nn

from qframe_plugins.models.torch import Decoder, Lifa, Mlp, TorchLstm
from qframe_plugins.models.torch._decoder import positions
from qframe_plugins.models.torch._layers import Categories, Dropout, join


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def jolted(network):
    """Off the initial ones and zeros, which would hide a misplaced parameter."""
    for parameter in network.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return network


def dense(layer, member, x):
    return nn.functional.linear(x, layer.weight[member].T, layer.bias[member, 0])


def plain_decoder(ours, member, windows):
    steps = windows.shape[1]
    x = dense(ours.embed, member, windows) + positions(steps, 24)
    plain = nn.TransformerEncoderLayer(24, 4, 48, dropout=0, batch_first=True)
    for layer in ours.layers:
        weights = {}
        for name, part in {
            "self_attn.in_proj_": layer.project,
            "self_attn.out_proj.": layer.merge,
            "linear1.": layer.widen,
            "linear2.": layer.narrow,
            "norm1.": layer.first_norm,
            "norm2.": layer.second_norm,
        }.items():
            weights[f"{name}weight"] = part.weight[member].T.squeeze()
            weights[f"{name}bias"] = part.bias[member, 0]
        mask = nn.Transformer.generate_square_subsequent_mask(steps)
        x = torch.func.functional_call(plain, weights, (x, mask), strict=True)
    return dense(ours.output, member, x)[..., 0]


def assert_same_outputs_and_gradients(network, ours, plain):
    torch.testing.assert_close(ours, plain, rtol=1e-4, atol=1e-5)
    direction, parameters = torch.randn_like(ours), list(network.parameters())
    gradients = [torch.autograd.grad((o * direction).sum(), parameters) for o in (ours, plain)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=2e-4)


@pytest.mark.parametrize(("training", "steps"), [(True, 1), (True, 9), (True, 70), (False, 9)])
def test_stacked_decoders_equal_transformer_encoder_layers(training, steps):
    members = [jolted(Decoder(dropout=0).network(5)) for _ in range(3)]
    join(members)
    network, windows = members[0].train(training), torch.randn(3, 7, steps, 5)
    plain = torch.stack([plain_decoder(network, i, windows[i]) for i in range(3)])
    assert_same_outputs_and_gradients(network, network(windows), plain)


def test_positions_are_the_published_sines_and_cosines():
    expected = [[0, 1, 0, 1], [np.sin(1), np.cos(1), np.sin(0.01), np.cos(0.01)]]
    np.testing.assert_allclose(positions(2, 4), expected, atol=1e-6)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("model", [Decoder(dropout=0), TorchLstm(dropout=0)], ids=lambda m: m.name)
def test_a_step_reads_earlier_steps_and_no_later_ones(model, training):
    network = model.network(5).train(training)
    windows = torch.randn((1, 4, 10, 5) if model.stacked else (4, 10, 5))
    changed = windows.clone()
    changed[..., 6, :] += 1
    before, after = network(windows), network(changed)
    assert torch.equal(before[..., :6], after[..., :6])
    assert (before[..., 6:] != after[..., 6:]).all()


def test_the_lstm_equals_a_two_layer_lstm():
    network, plain = TorchLstm().network(5).eval(), nn.LSTM(5, 24, 2, batch_first=True)
    plain.load_state_dict(
        {
            name.replace("l0", f"l{number}"): weight
            for number, layer in enumerate(network.layers)
            for name, weight in layer.state_dict().items()
        }
    )
    windows = torch.randn(4, 10, 5)
    torch.testing.assert_close(network(windows), network.output(plain(windows)[0])[..., 0])


def test_stacked_perceptrons_equal_linear_layers():
    members = [Mlp(lookback=2, hidden=(8,)).network(5) for _ in range(2)]
    join(members)
    network, windows = members[0].eval(), torch.randn(2, 7, 2, 5)
    first, last = network.layers[0], network.layers[-1]
    plain = [dense(last, i, dense(first, i, windows[i].flatten(1)).relu())[:, 0] for i in range(2)]
    torch.testing.assert_close(network(windows), torch.stack(plain))


def plain_lifa(ours, windows):
    lags = windows.mT
    on_lags = (ours.lag_score(ours.lag_hidden(lags).tanh()) / 2).softmax(-1)
    pooled = (on_lags * lags).sum(-1)
    factors = pooled[..., None] * ours.slope + ours.level
    mixed, on_factors = ours.attention(factors, factors, factors)
    x = torch.cat([windows.flatten(1), pooled, mixed.mean(1)], 1)
    for layer, norm in zip(ours.layers, ours.norms, strict=True):
        x = norm(layer(x)).relu()
    return ours.output(x)[:, 0], on_lags, on_factors


@pytest.mark.parametrize("training", [True, False])
def test_lifa_equals_multihead_attention(training):
    network = jolted(Lifa(dropout=0).network(5)).train(training)
    windows = torch.randn(33, 15, 5)
    plain, on_lags, on_factors = plain_lifa(network, windows)
    assert_same_outputs_and_gradients(network, network(windows), plain)
    lags, factors = network.mean_attention(windows)
    np.testing.assert_allclose(lags, on_lags.detach().mean(0), atol=1e-5)
    np.testing.assert_allclose(factors, on_factors.detach().mean(0), atol=1e-5)


def test_dropout_keeps_the_mean_and_differs_by_call_and_member():
    members = [Dropout(0.2), Dropout(0.2)]
    join(members)
    dropout, ones = members[0], torch.ones(2, 200, 100)
    first, second = dropout(ones), dropout.add(0 * ones, ones)
    assert set(first.unique().tolist()) == {0, 1.25}
    assert first.mean() == pytest.approx(1, abs=0.01)
    for one, other in [(first, second), (first[0], first[1])]:
        assert ((one == 0) & (other == 0)).float().mean() == pytest.approx(0.2**2, abs=0.005)
    assert torch.equal(dropout.eval()(ones), ones)


def test_each_member_and_feature_has_its_own_vectors_and_an_unseen_value_has_none():
    members = [Categories((3, 2), size=1) for _ in range(2)]
    join(members)
    members[0].table.data = torch.arange(1.0, 11).view(2, 5, 1)
    codes = torch.tensor([[2, 0], [0, 1]]).expand(2, 1, 2, 2)
    joined = members[0](torch.full((2, 1, 2, 1), -1.0), codes)
    assert joined[:, 0].tolist() == [[[-1, 3, 0], [-1, 0, 5]], [[-1, 8, 0], [-1, 0, 10]]]
