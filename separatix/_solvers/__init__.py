"""Pure array solvers. Each fits a batch of folds at once; a single fit is a batch of one."""
