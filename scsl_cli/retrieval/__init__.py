"""Exact, tie-aware ranking of a gallery for each query, and the metrics of that ranking."""
