"""Reference counts that cost rules nothing where they allocate nothing. It leans on Numba's internals.

Numba counts by atomic calls that LLVM cannot see through. What rules allocate never leaves its thread, and a
match's own arrays have no count at all, so plain inline code does: LLVM then drops most of it.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils


def inline_reference_counts(module: ir.Module) -> None:
    for name, step in (("NRT_incref", 1), ("NRT_decref", -1)):
        function = module.globals.get(name)
        if function is None or not function.is_declaration:
            continue
        function.linkage = "internal"
        function.attributes.add("alwaysinline")
        builder, (owner,) = ir.IRBuilder(function.append_basic_block()), function.args
        with builder.if_then(cgutils.is_not_null(builder, owner)):
            count = add_to_count(builder, owner, step)
            if step < 0:
                with builder.if_then(cgutils.is_null(builder, count)):
                    free = cgutils.get_or_insert_function(module, function.ftype, "NRT_MemInfo_call_dtor")
                    builder.call(free, [owner])
        builder.ret_void()


def add_to_count(builder: ir.IRBuilder, owner: Any, step: int) -> Any:
    """The count is the first word of the `owner`, which is Numba's MemInfo."""
    place = builder.bitcast(owner, cgutils.intp_t.as_pointer())
    count = builder.add(builder.load(place), cgutils.intp_t(step))
    builder.store(count, place)
    return count
