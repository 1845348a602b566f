"""Labels: what a model learns to forecast."""
