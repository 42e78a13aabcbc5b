"""The probe models, as ordinary estimators over solvers that fit many folds at once."""
