"""Triangles and lines to pixels, with no GPU, display or system library."""
