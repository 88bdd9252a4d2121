"""A session as one web page that loads nothing."""
