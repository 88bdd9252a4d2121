"""Reads shell text as the simple commands that it would run. Nothing is ever executed."""
