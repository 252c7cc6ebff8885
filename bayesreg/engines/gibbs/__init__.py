"""The Gibbs sampler for one prior on plain columns, such as the lasso."""
