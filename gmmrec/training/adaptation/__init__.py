"""From a model and some labelled speakers to a model that suits them better."""
