"""HTK's parameter, label and script syntax."""
