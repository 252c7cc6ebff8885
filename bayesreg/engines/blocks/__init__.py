"""The Gibbs sampler for models with more than plain columns: terms, groups, time, weights or another noise."""
