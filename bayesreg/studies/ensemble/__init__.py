"""Many data sets at once: an ensemble's bias and variance, beside the posterior's own uncertainty."""
