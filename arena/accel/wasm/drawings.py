"""What rewritten drawings call, where Python would not mind that their values differ in type."""

from typing import Any

from numba import extending, types
from numba.core import cgutils
from numba.cpython.unicode import _get_code_point

from arena.accel.conversions import widened
from arena.accel.wasm.memory import put

NUMBERS = 6  # of a shape: its kind, and up to five more
SHAPE = types.Tuple([types.UniTuple(types.float64, NUMBERS), types.unicode_type, types.unicode_type])

# These stand for a seat or a key that is None. Little of a drawing would compile for None itself.
NO_SEAT = -(2**62)
NO_TEXT_MARK = 3  # in the flag of an empty text that says it is ASCII

code_point = _get_code_point


@extending.intrinsic  # type: ignore[untyped-decorator]
def no_text(_: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = context.get_constant_generic(builder, types.unicode_type, "")
        text = context.make_helper(builder, types.unicode_type, empty)
        text.is_ascii = text.is_ascii.type(NO_TEXT_MARK)
        return text._getvalue()

    return types.unicode_type(), write


class by_type:
    """A function that compiles as whichever one `choose` returns for its arguments' types."""

    def __init__(self, choose: Any) -> None:
        self.__name__, self.__module__ = choose.__name__, choose.__module__
        extending.overload(self, strict=False)(choose)

    def __call__(self, *arguments: Any) -> Any:
        raise NotImplementedError("it runs only in compiled code")

    def __reduce__(self) -> str:
        return str(self.__name__)


@by_type
def is_none(value: Any) -> Any:
    if isinstance(value, types.Optional):
        return lambda value: value is None or is_none(_present(value))
    if value == types.int64:
        return lambda value: value == NO_SEAT
    if value == types.unicode_type:
        return lambda value: value._is_ascii == NO_TEXT_MARK
    return lambda value: value is None


@by_type
def put_numbers(value: Any) -> Any:
    """None, a number or a tuple of them."""

    def each(value: Any) -> None:
        put(float(value[0]))
        put_numbers(value[1:])

    def if_any(value: Any) -> None:
        if value is not None:
            put_numbers(_present(value))

    if isinstance(value, types.Optional):
        return if_any
    if value == types.none or (isinstance(value, types.BaseTuple) and not len(value)):
        return lambda value: None
    return each if isinstance(value, types.BaseTuple) else lambda value: put(float(value))


@extending.intrinsic  # type: ignore[untyped-decorator]
def _present(_: Any, value: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = context.cast(builder, arguments[0], value, value.type)
        context.nrt.incref(builder, value.type, found)
        return found

    return value.type(value), write


@by_type
def as_a_tuple(items: Any, like: Any) -> Any:
    """A list or an array is taken to be as long as the tuple `like`."""

    def of_a_sequence(items: Any, like: Any) -> Any:
        if len(items) != len(like):
            raise TypeError("a shape is given the wrong number of values")
        return (widened(items[0]),) + as_a_tuple(items[1:], like[1:])  # noqa: RUF005

    if isinstance(items, types.BaseTuple):
        return lambda items, like: items
    return of_a_sequence if len(like) else lambda items, like: ()


@extending.intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def shape(_: Any, kind: Any, form: Any, fields: Any) -> Any:
    """Every kind of shape as one type, so that a list can hold them all. The `form` has t for a text."""
    kinds = [types.unliteral(getattr(field, "type", field)) for field in fields]
    letters = [
        "t" if each == types.unicode_type else "n" if isinstance(each, types.Number | types.Boolean) else "?"
        for each in kinds
    ]
    if "".join(letters) != getattr(form, "literal_value", None):
        return None
    is_text = [letter == "t" for letter in letters]

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = [context.cast(builder, arguments[0], kind, types.float64)]
        texts = [context.get_constant_generic(builder, types.unicode_type, "")]
        for value, field, text in zip(
            cgutils.unpack_tuple(builder, arguments[2]), fields, is_text, strict=True
        ):
            cast = context.cast(builder, value, field, types.unicode_type if text else types.float64)
            (texts if text else numbers).append(cast)
        numbers += [numbers[0].type(0)] * (NUMBERS - len(numbers))
        made = context.make_tuple(
            builder, SHAPE, [context.make_tuple(builder, SHAPE[0], numbers), *texts[-2:]]
        )
        context.nrt.incref(builder, SHAPE, made)
        return made

    return SHAPE(kind, form, fields), write


@by_type
def as_a_number(value: Any) -> Any:
    """For True or False, and for a number that could have been None."""
    if isinstance(value, types.Optional):
        return lambda value: _present(value)
    return (lambda value: int(value)) if isinstance(value, types.Boolean) else lambda value: value
