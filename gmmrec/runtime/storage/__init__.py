"""Records, archives and checkpoints on disk."""
