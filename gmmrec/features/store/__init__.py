"""From utterances to frames, and keeping those."""
