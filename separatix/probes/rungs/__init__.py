"""One module per kind of probe. A rung holds only settings; fitting it on a batch gives a model."""
