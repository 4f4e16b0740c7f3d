"""The Brno recogniser."""
