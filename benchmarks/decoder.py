"""Labels trained on a second: the decoder ensemble against a plain nn.TransformerEncoder.

Both have the earnings study's shape: 500 companies, 18 training quarters, 100 numeric and 4
categorical features, 2 layers of 4 heads, 512 labels a step. The plain one learns from a window of
8 quarters for each label, and trains its members in turn, so one is timed.
"""

import harness  # isort: skip

import torch
from torch import nn
from torch_tools import train_plainly, training_set

from qframe_plugins.models.torch import Decoder

COMPANIES, CONTEXT, QUARTERS, NUMBERS, CATEGORIES = 500, 8, 18, 100, (12, 25, 60, 120)
WINDOW, MEMBERS = 8, 5
MODEL = Decoder(epochs=10)


class Plain(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        size = MODEL.embedding
        self.categories = nn.ModuleList(nn.Embedding(n, MODEL.category_size) for n in CATEGORIES)
        self.embed = nn.Linear(NUMBERS + MODEL.category_size * len(CATEGORIES), size)
        self.positions = torch.randn(WINDOW, size)
        self.dropout = nn.Dropout(MODEL.dropout)
        layer = nn.TransformerEncoderLayer(
            size, MODEL.heads, MODEL.feedforward, MODEL.dropout, batch_first=True
        )
        # The decoder drops neither attention weights nor feed-forward units, so nor does this.
        layer.self_attn.dropout = layer.dropout.p = 0.0
        self.encoder = nn.TransformerEncoder(layer, MODEL.layers)
        self.mask = nn.Transformer.generate_square_subsequent_mask(WINDOW)
        self.output = nn.Linear(size, 1)

    def forward(self, values: torch.Tensor, codes: torch.Tensor) -> torch.Tensor:
        vectors = [table(codes[..., i]) for i, table in enumerate(self.categories)]
        x = self.dropout(self.embed(torch.cat([values, *vectors], -1)) + self.positions)
        return self.output(self.encoder(x, self.mask, is_causal=True)[:, -1])[:, 0]


def main() -> None:
    data = training_set(COMPANIES, CONTEXT, QUARTERS, NUMBERS, CATEGORIES, MODEL.lookback)
    ours = harness.seconds(lambda: MODEL.fit_ensemble(data, range(MEMBERS)))
    ours /= MEMBERS * MODEL.epochs

    data = training_set(COMPANIES, CONTEXT, QUARTERS, NUMBERS, CATEGORIES, WINDOW)
    inputs, network = data.inputs, Plain()
    codes = torch.tensor(inputs.codes[inputs.rows, None]).repeat(1, WINDOW, 1)
    tensors = [torch.tensor(inputs.windows()), codes, torch.tensor(data.labels)]
    plain = harness.seconds(lambda: train_plainly(network, tensors, MODEL.batch_size))

    labels = len(data.labels)
    harness.row(
        "Decoder ensemble training",
        f"Plain Torch, {labels / plain:,.0f} labels/s",
        f"{labels / ours:,.0f} labels/s",
        plain / ours,
    )


if __name__ == "__main__":
    main()
