"""scikit-learn estimators: every system over recordings, and the GMM classifier over frames."""
