"""The report on a table: what to compute, the findings, and then sentences, figures and files."""
