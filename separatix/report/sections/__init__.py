"""The parts of a report, written as plain values from an outcome."""
