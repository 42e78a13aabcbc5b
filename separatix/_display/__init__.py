"""Plain values in; text, plots and HTML out. Nothing here computes a result."""
