"""Semantic-consistent subspace learning. docs/background/scsl.md derives the problem."""
