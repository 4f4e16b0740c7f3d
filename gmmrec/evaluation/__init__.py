"""Metrics, intervals, tables and reports."""
