"""Telling a call, with a person on each channel, from stereo of one voice."""
