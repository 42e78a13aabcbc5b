"""Weighted scores over any leading axes, so that one call scores every resample."""
