"""Each row's score had it been left out: in closed form, by importance sampling, or by fitting again."""
