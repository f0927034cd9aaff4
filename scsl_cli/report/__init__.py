"""Results as tables in every format, as figures, and as the HTML report."""
