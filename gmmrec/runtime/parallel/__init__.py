"""Sharing work among threads or a cluster, with results that do not depend on who did it."""
