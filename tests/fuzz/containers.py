"""Mutations inside SQLite, protobuf and zstd, which leave the container itself whole."""

import sqlite3
from contextlib import closing, suppress

from agent_session_context.readers.storage.compression import zstd
from tests.fuzz.mutations import changed_value, mutate_bytes, mutate_records, reordered

_SQLITE = b"SQLite format 3\0"
_ZSTD = b"\x28\xb5\x2f\xfd"
_JOURNAL_MODE = slice(18, 20)
_VARINT, _DELIMITED = 0, 2
_ODD_VARINTS = (0, 1, 2**31, 2**63, 2**64 - 1, 253402300799999)


def mutate_file(random, data):
    """Mutate a store's file in the way that suits its kind."""
    if random.random() < 0.01:
        return mutate_bytes(random, data)
    # An earlier mutation may have broken the container, or a constraint may refuse this one.
    with suppress(sqlite3.Error, zstd.ZstdError, ValueError, OverflowError, MemoryError):
        if data.startswith(_SQLITE):
            return _mutate_database(random, data)
        if data.startswith(_ZSTD):
            return zstd.compress(mutate_records(random, zstd.decompress(data)))
        return mutate_records(random, data)
    return data


def _mutate_database(random, data):
    image = bytearray(data)
    image[_JOURNAL_MODE] = b"\1\1"  # a database in memory cannot be in WAL mode
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
        database.deserialize(image)
        if cells := list(_cells(database)):
            weights = [len(str(value)) ** 0.5 + 1 for *_, value in cells]
            _mutate_cell(random, database, random.choices(cells, weights)[0], cells)
        return database.serialize()


def _cells(database):
    query = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%' AND sql NOT LIKE ?"
    for (table,) in database.execute(query, ["%WITHOUT ROWID%"]).fetchall():
        rows = database.execute(f'SELECT rowid, * FROM "{table}"')
        columns = [column[0] for column in rows.description[1:]]
        for row, *values in rows:
            yield from ((table, row, *cell) for cell in zip(columns, values, strict=True))


def _mutate_cell(random, database, cell, cells):
    table, row, column, value = cell
    match random.randrange(30):
        case 0 | 1:
            database.execute(f'DELETE FROM "{table}" WHERE rowid = ?', [row])
            return
        case 2:
            database.execute(f'ALTER TABLE "{table}" DROP COLUMN "{column}"')
            return
        case 3 | 4 | 5 | 6:
            value = random.choice([other[3] for other in cells if other[2][-2:] == column[-2:]])
        case 7:
            value = random.choice((None, b"\xff", "", 1.5))
        case _:
            value = _changed_cell(random, value)
    database.execute(f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', [value, row])


def _changed_cell(random, value):
    if isinstance(value, bytes):
        return _mutate_blob(random, value)
    if isinstance(value, str) and value.startswith(("{", "[")):
        return mutate_records(random, value.encode()).decode(errors="replace")
    if isinstance(value, str) and value.startswith("7b22"):  # JSON in hex, as Cursor keeps it
        return mutate_records(random, bytes.fromhex(value)).hex()
    return changed_value(random, value)


def _mutate_blob(random, blob):
    if blob.startswith((b"{", b"[", _ZSTD)):
        return mutate_file(random, blob)
    try:
        fields = list(_fields(blob))
    except (ValueError, StopIteration, RuntimeError):
        fields = []
    if not fields or random.random() < 0.1:
        return mutate_bytes(random, blob)
    place = random.randrange(len(fields))
    number, value = fields[place]
    if random.random() < 0.3:
        fields = reordered(random, fields)
    elif isinstance(value, bytes) and random.random() < 0.8:
        fields[place] = number, _mutate_blob(random, value)
    else:
        fields[place] = number, random.choice((*_ODD_VARINTS, b""))
    return b"".join(_encoded_field(*field) for field in fields)


def _fields(blob):
    """Written apart from the product's parser, whose faults must not shape the cases."""
    stream = iter(blob)
    while key := _read_varint(stream):
        value = _read_varint(stream)
        if key & 7 == _DELIMITED:
            value = bytes(next(stream) for _ in range(value))
        elif key & 7 != _VARINT:
            raise ValueError
        yield key >> 3, value


def _read_varint(stream):
    value = 0
    for count, byte in enumerate(stream):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            break
    return value


def _encoded_field(number, value):
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    return _varint(number << 3 | _DELIMITED) + _varint(len(value)) + value


def _varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
