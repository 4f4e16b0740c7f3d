"""The model file, with its provenance and calibration."""
