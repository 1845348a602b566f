"""Features: what a model sees of each decision."""
