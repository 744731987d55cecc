"""The result of `Server.sql`: Arrow columns, which become a frame without a loop over rows."""

import html
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from typing import Any

import pyarrow as pa

from ...exec.commands import results
from ...formats.arrow_form import frame_column
from ...formats.reader import distinct_names
from ...values.codecs import codec
from ...values.columns import Chunk
from ...values.environment import Environment
from ...values.errors import unsupported

_ROWS_SHOWN = 20

_arrow: Any = pa


class Result:
    """All the rows of a statement. `tag` is what psql would print, such as `INSERT 0 3`."""

    def __init__(self, result: results.Result, environment: Environment) -> None:
        if isinstance(result, results.CopyIn | results.CopyOut):
            raise unsupported("COPY with STDIN or STDOUT outside a connection")
        self._table: Any = _arrow.table({})
        self._shown: list[Sequence[str | None]] = []
        if isinstance(result, results.Done):
            self.tag = result.tag
            return
        with closing(result.batches):
            batches: list[Any] = [each for each in result.batches if each.num_rows]
        self.tag = result.tag(sum(each.num_rows for each in batches))
        columns: list[Any] = []
        for at, column in enumerate(result.columns):
            chunks: list[Chunk] = [each.column(at) for each in batches]
            columns.append(frame_column(chunks, column.type, environment))
            render, shown = codec(column.type, environment).render_column, list[Any]()
            for chunk in (each for each in chunks if len(shown) < _ROWS_SHOWN):
                shown += render(chunk.slice(0, _ROWS_SHOWN - len(shown))).to_pylist()
            self._shown.append(shown)
        self._table = _arrow.table(columns, names=_names([each.name for each in result.columns]))

    @property
    def columns(self) -> list[str]:
        return self._table.column_names

    def __len__(self) -> int:
        return self._table.num_rows

    def to_arrow(self) -> pa.Table:
        return self._table

    def to_pandas(self) -> Any:
        """What NumPy cannot hold exactly, such as a numeric, has one of pandas' own types."""
        pandas: Any = import_module("pandas")

        def series(column: Any) -> Any:
            arrow = column.type
            if pa.types.is_integer(arrow) or pa.types.is_boolean(arrow):
                name = f"Int{arrow.bit_width}" if pa.types.is_integer(arrow) else "boolean"
                nullable = pandas.api.types.pandas_dtype(name) if column.null_count else None
                return column.to_pandas(types_mapper={arrow: nullable}.get)
            if (
                pa.types.is_floating(arrow)
                or arrow == pa.string()
                or (pa.types.is_temporal(arrow) and not pa.types.is_time(arrow))
            ):
                return column.to_pandas(date_as_object=False)
            return column.to_pandas(types_mapper=pandas.ArrowDtype)

        table = self._plain()
        frame = pandas.DataFrame({name: series(table[name]) for name in self.columns}, copy=False)
        # NumPy's view of Arrow's memory cannot be written to, and the server may still use that.
        return frame.copy()

    def to_polars(self) -> Any:
        polars: Any = import_module("polars")
        return polars.from_arrow(self._plain(), rechunk=False)

    def rows(self) -> list[tuple[object, ...]]:
        """The rows, as Python values."""
        return list(zip(*(each.to_pylist() for each in self._table.columns), strict=True))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        if not self._shown:
            return self.tag
        cells = [[name, *(it or "" for it in shown)] for name, shown in self._named()]
        padded = [[it.ljust(max(map(len, column))) for it in column] for column in cells]
        lines = [" | ".join(row).rstrip() for row in zip(*padded, strict=True)]
        rule = "-+-".join("-" * len(each[0]) for each in padded)
        return "\n".join([lines[0], rule, *lines[1:], f"({self._count()})"])

    def _repr_html_(self) -> str | None:
        if not self._shown:
            return None
        head = "".join(f"<th>{html.escape(each)}</th>" for each in self.columns)
        rows = (
            "".join(f"<td>{'<i>NULL</i>' if it is None else html.escape(it)}</td>" for it in row)
            for row in zip(*self._shown, strict=True)
        )
        body = "".join(f"<tr>{each}</tr>" for each in rows)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        return f"{table}<p>{self._count()}</p>"

    def _named(self) -> list[tuple[str, Sequence[str | None]]]:
        return list(zip(self.columns, self._shown, strict=True))

    def _count(self) -> str:
        rows = "1 row" if len(self) == 1 else f"{len(self):,} rows"
        return rows + f", of which {_ROWS_SHOWN} are shown" * (len(self) > _ROWS_SHOWN)

    def _plain(self) -> Any:
        """The frame libraries have no type for JSON, which is text there."""
        fields = (
            it.with_type(pa.string()) if it.type == _arrow.json_() else it
            for it in self._table.schema
        )
        return self._table.cast(_arrow.schema(fields))


def _names(names: Sequence[str]) -> Sequence[str]:
    """A frame finds its columns by name."""
    return names if len(set(names)) == len(names) else distinct_names(names)
