"""Run models over the folds, hold their predictions, and resample them."""
