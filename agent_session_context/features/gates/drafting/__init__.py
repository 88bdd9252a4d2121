"""Drafts of gates from remembered rules. A draft is only ever printed: the person turns it on."""
