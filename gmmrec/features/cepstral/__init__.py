"""HTK's front end, and what builds on it."""
