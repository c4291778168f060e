"""Readers and writers, one module or folder a format family, behind `registry`."""
