"""Finding the facts that answer a query, by their words and by their meaning."""
