"""A plain scikit-learn model of a family, described once, and from that built or written as source."""
