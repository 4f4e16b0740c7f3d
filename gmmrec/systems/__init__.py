"""The recognisers behind one protocol, their calibration and the model file."""
