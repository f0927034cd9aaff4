"""Ranking by the probability of relevance. This project's own method, not the paper's."""
