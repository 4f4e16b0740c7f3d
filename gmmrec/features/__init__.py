"""From samples to frames, and the store that keeps them."""
