"""Models. Each is declared in a light module and imports its framework when it fits."""
