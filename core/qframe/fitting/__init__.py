"""Fitting folds: their inputs, the cache, and the processes that do the work."""
