"""Universal background models under the back end."""
