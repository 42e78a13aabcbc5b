"""What users hold: reports, evaluations and their JSON."""
