"""Gaussian mixtures over arrays: the model, the statistics kernel and the estimators."""
