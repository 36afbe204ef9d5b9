"""Compiled loops: serial, without the GIL, and trusting their arguments.

Only `fastpr.backend` calls them, after it has checked every shape and index.
"""
