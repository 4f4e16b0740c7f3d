"""Mavaddati's recogniser: a sparse non-negative dictionary per class, and the class whose atoms take most energy."""
