"""Allocation, in place of Numba's own, which is in C. The capitalised names are those that its code calls.

A block's size is a power of two, and a freed block waits in a list with the others of its size.
"""

from llvmlite import ir

from arena.accel.wasm.memory import (
    PAGE,
    POINTER,
    WORD,
    copy_bytes,
    fail,
    function_at,
    grow,
    set_word,
    statics,
    word,
)

HEADER, SMALLEST_POWER, LARGEST_POWER = 16, 6, 30
TOP, END = 0, 1  # among the statics. From SMALLEST_POWER on they are the lists
FEWEST_PAGES = 16

# An owner is Numba's MemInfo. Its data follows it, unless that can be resized.
COUNT, DESTRUCTOR, DATA, SIZE, RESIZABLE = range(5)
OWNER = 48

_destroy = function_at(ir.VoidType(), POINTER, WORD, POINTER)


def allocate(size: int) -> int:
    power, heap = SMALLEST_POWER, statics()
    while power <= LARGEST_POWER and 1 << power < size + HEADER:
        power += 1
    block: int = word(heap, power)
    if block:
        set_word(heap, power, word(block, 1))
        return block + HEADER
    if word(heap, TOP) + (1 << power) > word(heap, END):
        pages = max((1 << power) // PAGE, FEWEST_PAGES)
        before = grow(pages) if power <= LARGEST_POWER else -1
        if before < 0:
            fail(0, 0)
        set_word(heap, TOP, word(heap, TOP) or before * PAGE)
        set_word(heap, END, (before + pages) * PAGE)
    top: int = word(heap, TOP)
    set_word(heap, TOP, top + (1 << power))
    set_word(top, 0, power)
    return top + HEADER


def release(address: int) -> None:
    if address:
        block = address - HEADER
        set_word(block, 1, word(statics(), word(block, 0)))
        set_word(statics(), word(block, 0), block)


NRT_Allocate, NRT_Free = allocate, release


def NRT_MemInfo_alloc_dtor(size: int, destructor: int) -> int:
    owner = allocate(OWNER + size)
    set_word(owner, COUNT, 1)
    set_word(owner, DESTRUCTOR, destructor)
    set_word(owner, DATA, owner + OWNER)
    set_word(owner, SIZE, size)
    set_word(owner, RESIZABLE, 0)
    return owner


def NRT_MemInfo_alloc(size: int) -> int:
    return NRT_MemInfo_alloc_dtor(size, 0)


def NRT_MemInfo_alloc_aligned(size: int, alignment: int) -> int:
    """WebAssembly reads from any address."""
    return NRT_MemInfo_alloc_dtor(size, 0)


def NRT_MemInfo_new_varsize_dtor(size: int, destructor: int) -> int:
    owner = NRT_MemInfo_alloc_dtor(0, destructor)
    set_word(owner, RESIZABLE, 1)
    NRT_MemInfo_varsize_alloc(owner, size)
    return owner


def NRT_MemInfo_new_varsize(size: int) -> int:
    return NRT_MemInfo_new_varsize_dtor(size, 0)


def NRT_MemInfo_varsize_alloc(owner: int, size: int) -> int:
    data = allocate(size)
    set_word(owner, DATA, data)
    set_word(owner, SIZE, size)
    return data


def NRT_MemInfo_varsize_realloc(owner: int, size: int) -> int:
    old, kept = word(owner, DATA), min(word(owner, SIZE), size)
    data = NRT_MemInfo_varsize_alloc(owner, size)
    copy_bytes(data, old, kept)
    release(old)
    return data


def NRT_MemInfo_varsize_free(owner: int, data: int) -> None:
    release(data)
    if data == word(owner, DATA):
        set_word(owner, DATA, 0)


def NRT_MemInfo_data_fast(owner: int) -> int:
    return int(word(owner, DATA))


def NRT_MemInfo_call_dtor(owner: int) -> None:
    destructor, data = word(owner, DESTRUCTOR), word(owner, DATA)
    if destructor:
        _destroy(destructor, data, word(owner, SIZE), 0)
    if word(owner, RESIZABLE):
        release(data)
    release(owner)
