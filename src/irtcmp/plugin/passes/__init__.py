"""The passes over a fit's log-likelihood that feed the pointwise indices."""
