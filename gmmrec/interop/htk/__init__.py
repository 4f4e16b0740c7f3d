"""HTK's models, configs, data and results."""
