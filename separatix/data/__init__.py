"""Validation, tables as matrices, the cohort and its folds, and what fools cross-validation."""
