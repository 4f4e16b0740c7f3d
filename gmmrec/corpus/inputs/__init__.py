"""From whatever a user hands over to utterances with a source."""
