"""Comparing systems over tasks, test sets and noise levels."""

from gmmrec.evaluation.benchmark.comparison import DEFAULT_SYSTEMS, Benchmark, benchmark

__all__ = ["DEFAULT_SYSTEMS", "Benchmark", "benchmark"]
