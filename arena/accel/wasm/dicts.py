"""Numba's dict, in place of the one in C: entries in order of insertion, and a hash table of their numbers.

An entry is a hash, a key and a value. Texts and arrays come with functions to compare and count them.
"""

from llvmlite import ir

from arena.accel.wasm.heap import allocate, release
from arena.accel.wasm.memory import (
    HALF,
    POINTER,
    address_at,
    copy_bytes,
    fill_bytes,
    function_at,
    set_address,
    set_word,
    word,
)
from arena.accel.wasm.routines import memcmp

LENGTH, USED, ROOM, ENTRIES, TABLE, KEY_BYTES, VALUE_BYTES = range(7)
ARE_EQUAL, HOLD_KEY, DROP_KEY, HOLD_VALUE, DROP_VALUE = range(7, 12)
WORDS, FIRST_ROOM = 12, 8
NONE = -1  # in place of an entry's number, and of a deleted entry's hash
REPLACED, CHANGED, EXHAUSTED, IS_EMPTY = 1, -2, -3, -4

_are_equal, _count = function_at(HALF, POINTER, POINTER), function_at(ir.VoidType(), POINTER)


def _value_offset(table: int) -> int:
    return int(8 + (word(table, KEY_BYTES) + 7 & ~7))


def _entry_bytes(table: int) -> int:
    return int(_value_offset(table) + (word(table, VALUE_BYTES) + 7 & ~7))


def _entry(table: int, number: int) -> int:
    return int(word(table, ENTRIES) + number * _entry_bytes(table))


def _recount(table: int, method: int, address: int) -> None:
    if word(table, method):
        _count(word(table, method), address)


def _slot(table: int, key: int, hashed: int) -> int:
    """The one that has the key's entry, or else the one that would."""
    last = 2 * word(table, ROOM) - 1
    slot: int = (hashed * 0x2545F4914F6CDD1D >> 32) & last
    while word(word(table, TABLE), slot) != NONE:
        entry = _entry(table, word(word(table, TABLE), slot))
        if word(entry, 0) == hashed:
            if word(table, ARE_EQUAL):
                if _are_equal(word(table, ARE_EQUAL), entry + 8, key) > 0:
                    break
            elif not memcmp(entry + 8, key, word(table, KEY_BYTES)):
                break
        slot = (slot + 1) & last
    return slot


def _append(table: int, key: int, hashed: int, value: int) -> None:
    entry = _entry(table, word(table, USED))
    set_word(word(table, TABLE), _slot(table, key, hashed), word(table, USED))
    set_word(entry, 0, hashed)
    copy_bytes(entry + 8, key, word(table, KEY_BYTES))
    copy_bytes(entry + _value_offset(table), value, word(table, VALUE_BYTES))
    set_word(table, USED, word(table, USED) + 1)


def _make_room(table: int) -> None:
    old, used, room = word(table, ENTRIES), word(table, USED), FIRST_ROOM
    while room < 2 * word(table, LENGTH):
        room *= 2
    release(word(table, TABLE))
    set_word(table, ROOM, room)
    set_word(table, USED, 0)
    set_word(table, ENTRIES, allocate(room * _entry_bytes(table)))
    set_word(table, TABLE, allocate(16 * room))
    fill_bytes(word(table, TABLE), NONE, 16 * room)
    for number in range(used):
        entry = old + number * _entry_bytes(table)
        if word(entry, 0) != NONE:
            _append(table, entry + 8, word(entry, 0), entry + _value_offset(table))
    release(old)


def numba_dict_new_sized(out: int, keys: int, key_bytes: int, value_bytes: int) -> None:
    table = allocate(8 * WORDS)
    fill_bytes(table, 0, 8 * WORDS)
    set_word(table, KEY_BYTES, key_bytes)
    set_word(table, VALUE_BYTES, value_bytes)
    _make_room(table)
    set_address(out, table)


def numba_dict_set_method_table(table: int, methods: int) -> None:
    for method in range(WORDS - ARE_EQUAL):
        set_word(table, ARE_EQUAL + method, address_at(methods + 4 * method))


def numba_dict_length(table: int) -> int:
    return int(word(table, LENGTH))


def numba_dict_lookup(table: int, key: int, hashed: int, out: int) -> int:
    number: int = word(word(table, TABLE), _slot(table, key, hashed))
    if number == NONE:
        fill_bytes(out, 0, word(table, VALUE_BYTES))
    else:
        copy_bytes(out, _entry(table, number) + _value_offset(table), word(table, VALUE_BYTES))
    return number


def numba_dict_insert(table: int, key: int, hashed: int, value: int, replaced: int) -> int:
    number = numba_dict_lookup(table, key, hashed, replaced)
    _recount(table, HOLD_VALUE, value)
    if number != NONE:
        _recount(table, DROP_VALUE, replaced)
        copy_bytes(_entry(table, number) + _value_offset(table), value, word(table, VALUE_BYTES))
        return REPLACED
    if word(table, USED) == word(table, ROOM):
        _make_room(table)
    _recount(table, HOLD_KEY, key)
    _append(table, key, hashed, value)
    set_word(table, LENGTH, word(table, LENGTH) + 1)
    return 0


def _forget(table: int, entry: int) -> None:
    set_word(entry, 0, NONE)
    set_word(table, LENGTH, word(table, LENGTH) - 1)


def numba_dict_delitem(table: int, hashed: int, number: int) -> None:
    entry = _entry(table, number)
    _recount(table, DROP_KEY, entry + 8)
    _recount(table, DROP_VALUE, entry + _value_offset(table))
    _forget(table, entry)


def numba_dict_popitem(table: int, key: int, value: int) -> int:
    for number in range(word(table, USED) - 1, -1, -1):
        entry = _entry(table, number)
        if word(entry, 0) != NONE:
            copy_bytes(key, entry + 8, word(table, KEY_BYTES))
            copy_bytes(value, entry + _value_offset(table), word(table, VALUE_BYTES))
            _forget(table, entry)
            return 0
    return IS_EMPTY


def numba_dict_free(table: int) -> None:
    for number in range(word(table, USED)):
        if word(_entry(table, number), 0) != NONE:
            numba_dict_delitem(table, 0, number)
    release(word(table, ENTRIES))
    release(word(table, TABLE))
    release(table)


def numba_dict_iter(cursor: int, table: int) -> None:
    """A cursor is the dict, its length, and the next entry's number."""
    set_word(cursor, 0, table)
    set_word(cursor, 1, word(table, LENGTH))
    set_word(cursor, 2, 0)


def numba_dict_iter_next(cursor: int, key: int, value: int) -> int:
    table = word(cursor, 0)
    if word(table, LENGTH) != word(cursor, 1):
        return CHANGED
    for number in range(word(cursor, 2), word(table, USED)):
        entry = _entry(table, number)
        if word(entry, 0) != NONE:
            set_word(cursor, 2, number + 1)
            set_address(key, entry + 8)
            set_address(value, entry + _value_offset(table))
            return 0
    return EXHAUSTED
