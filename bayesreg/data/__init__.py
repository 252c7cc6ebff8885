"""From a file or a DataFrame to numbers: reading, typing cells, choosing columns."""
