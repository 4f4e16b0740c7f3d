"""To and from HTK, Kaldi, hmmlearn, scikit-learn and torchaudio."""
