"""One package for each agent. Only the registry imports them."""
