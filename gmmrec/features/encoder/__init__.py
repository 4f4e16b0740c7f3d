"""Pretrained speech encoders as front ends."""
