"""From a model to answers and turns."""
