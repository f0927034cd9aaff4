"""Ranking by the probability of relevance. This project's own method, not the paper's."""

from scsl_cli.methods.ppr.model import PPR

__all__ = ["PPR"]
