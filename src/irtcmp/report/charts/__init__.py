"""Each of the report's plots, described once as a `Chart`."""
