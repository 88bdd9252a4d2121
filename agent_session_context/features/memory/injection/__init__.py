"""What a session should know: rules, relevant facts, skills and live state, in a budget."""
