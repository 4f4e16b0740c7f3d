"""hmmlearn, scikit-learn and torchaudio."""
