"""Transforms in NumPy, and the vector types and caching that compiled kernels are built on.

Everything is in glTF's terms: right-handed, +Y up, metres, seconds, and quaternions as x, y, z, w.
Matrices multiply column vectors, so a translation is the last column.
"""
