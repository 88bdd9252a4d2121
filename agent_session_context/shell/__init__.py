"""Reads shell text as the simple commands that it would run. Nothing is ever executed.

The gates use the exact `parser`. Reading sessions in bulk uses the cheap `splitter`.
"""
