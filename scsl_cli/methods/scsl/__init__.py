"""Semantic-consistent subspace learning. docs/scsl.md gives each departure from the paper."""
