"""Memory as an Obsidian vault: linked notes for facts, entities and sessions."""
