"""The live lab: settings and points, what is computed from them, its drawing, and the app that serves it."""
