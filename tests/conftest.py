import os

# Set at collection, so the examples in the package and the docs also draw without a screen.
os.environ.setdefault("MPLBACKEND", "Agg")
