"""From utterance vectors to classes and ages."""
