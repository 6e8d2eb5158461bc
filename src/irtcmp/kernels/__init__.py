"""Formulas written once against `Ops`, and the machinery that turns them into fast code."""
