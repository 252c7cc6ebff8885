"""From typed columns to the design matrix, with a file for each kind of term."""
