"""Data directories, labels, groupings, splits and importers."""
