"""What happened to a file, command, package, branch, error or id, across agents."""
