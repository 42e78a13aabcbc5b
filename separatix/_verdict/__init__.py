"""Scores and intervals in, recommendation out. No arrays of rows."""
