"""Readers turn each agent's store into the same stream of events.

contract       what a reader must do, and what it may
registry       loads an agent's reader
api            finds and opens sessions, live or archived
agents/        one folder for each agent
line_reader    the base of the readers whose agents append JSON lines
listing        entries, titles, and metadata from the ends of a file
databases      listing and cells, for the readers of SQLite stores
input_history  the typed lines that some agents log apart from their sessions
storage/       other programs' files, lines, documents and databases, read safely
parsing/       the meaning of records: tools, wrappers, rewinds, counts
archived/      the archive's copies, standing in for what an agent has deleted
store_map      which agent's store a path is in, so that we never write there
folder_guard   that check for our own data folder, cheap enough for the hook
"""
