"""Absolute fit, from the margins of single items and pairs of items."""

from irtcmp.indices.m2.statistic import M2

__all__ = ["M2"]
