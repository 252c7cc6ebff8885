"""From draws of the parameters to predictions, intervals and scores for rows."""
