"""Exact, tie-aware ranking of a gallery for each query, and the metrics of that ranking.

Start with `ranking.ranking_of`. It asks `truth` which rows are relevant and `similarity` for their
scores, and `ties` turns the two into the `metrics`. `evaluation` is the public way in.
"""
