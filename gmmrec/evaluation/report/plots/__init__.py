"""The reports' plots."""
