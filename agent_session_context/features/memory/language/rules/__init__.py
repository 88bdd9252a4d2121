"""The grammar of lasting instructions. `english` puts the forms in the other modules together."""
