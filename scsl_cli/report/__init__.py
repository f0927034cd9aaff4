"""Tables in every format, figures, and the HTML report."""
