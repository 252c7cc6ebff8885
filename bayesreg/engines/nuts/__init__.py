"""NUTS, through nutpie, on the PyMC graphs and on the user's own models."""
