"""The one place that validates, cleans, samples and scales. Everything else reads the `Cohort`."""
