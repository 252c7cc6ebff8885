"""Pages and figures. They read results and compute no statistics."""
