"""The shareable account of many sessions: whole (`survey`), or as they change (`collector`)."""
