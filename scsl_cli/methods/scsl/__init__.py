"""Semantic-consistent subspace learning. docs/scsl.md gives each departure from the paper."""

from scsl_cli.methods.scsl.model import SCSL

__all__ = ["SCSL"]
