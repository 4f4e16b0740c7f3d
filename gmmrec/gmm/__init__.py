"""Gaussian mixtures and HMMs over arrays: the model, the statistics kernel and the estimators."""
