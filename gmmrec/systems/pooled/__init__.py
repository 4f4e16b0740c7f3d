"""What the systems with a back end share: pooling evidence into vectors, and training on those."""
