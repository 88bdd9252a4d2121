"""Sessions in forms that can be shared: one as a document, or all as tables."""
