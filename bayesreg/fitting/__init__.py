"""Recipes (`Regression`, `CustomModel`), and what fitting one returns: the posterior, the MAP and predictions."""
