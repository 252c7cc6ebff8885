"""The findings as sentences and figures. Nothing here runs a statistic."""
