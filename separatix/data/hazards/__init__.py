"""Data that fools cross-validation. Each module finds one hazard; the cohort acts on it."""
