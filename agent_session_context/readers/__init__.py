"""Readers turn each agent's store into the same stream of events.

api              finds and opens sessions, live or archived
subagents        lists a session's direct subagents, for the family walk
contract         what a reader must implement, and its optional parts
registry         loads an agent's reader
agents/          one folder for each agent
line_reader      the base class for agents that append JSON lines
sqlite_stores    helpers for agents that use SQLite
listing          entries, titles, and metadata from the ends of a file
input_history    the typed lines that some agents log apart from their sessions
storage/         safe reading of other programs' folders, lines, documents and databases
parsing/         shared interpretation of records: tools, content, rewinds, times and counts
archived/        reads the archive's copies in place of what an agent has deleted
store_locations  which agent's store a path is in, so that we never write there
folder_guard     that check for our own data folder, cheap enough for the hook
"""
