"""The version of scsl. It stands apart, so that any module can import it without a circle."""

__version__ = "1.2.0"
