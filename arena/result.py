"""What results have in common: they convert to JSON's fields and a data frame, and show in a notebook."""

from abc import ABC, abstractmethod
from dataclasses import asdict, fields, replace
from html import escape
from importlib.util import find_spec
from typing import Any

from arena.errors import InputError

NOT_IN_JSON = {"json": False}
"""The metadata of such a field."""


class Result(ABC):
    """A subclass is a dataclass."""

    @abstractmethod
    def rows(self) -> list[dict[str, Any]]:
        """Its main table."""

    def to_dict(self) -> dict[str, Any]:
        """As its command prints it with `--json`."""
        record: Any = self
        left_out = {field.name: None for field in fields(record) if field.metadata == NOT_IN_JSON}
        values = asdict(replace(record, **left_out))
        return {key: value for key, value in values.items() if key not in left_out}

    def to_frame(self) -> Any:
        """A pandas DataFrame. A row's own tables, such as its metrics, become columns like `metrics.NAME`."""
        if find_spec("pandas") is None:
            raise InputError("to_frame() needs pandas: pip install pandas. to_dict() needs nothing.")
        import pandas

        return pandas.json_normalize(self.rows())

    def _shown_rows(self) -> list[dict[str, Any]]:
        return self.rows()

    def _repr_html_(self) -> str:
        rows = self._shown_rows()
        columns = [key for key in (rows[0] if rows else ()) if any(_cell(row[key]) for row in rows)]
        lines = ["".join(f"<th>{escape(key)}</th>" for key in columns)]
        lines += ["".join(f"<td>{escape(_cell(row[key]))}</td>" for key in columns) for row in rows]
        # The classes keep a notebook from reading a name with dollar signs as a formula.
        table = "".join(f"<tr>{line}</tr>" for line in lines)
        notes = "".join(f"<p>{escape(line)}</p>" for line in getattr(self, "findings", ()))
        return f'<div class="tex2jax_ignore mathjax_ignore"><table>{table}</table>{notes}</div>'


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_cell(item)}" for key, item in value.items())
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)
