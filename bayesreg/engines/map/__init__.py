"""The exact MAP, along a path of lam."""
