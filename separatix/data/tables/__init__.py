"""pandas, polars and pyarrow frames, and arrays of objects or strings, as matrices."""

from separatix.data.tables.containers import (
    Features,
    as_array,
    check_column_order,
    column_labels,
    column_names,
    copy_of,
    first_row,
    index_in_another_order,
    is_categorical,
    is_table,
    numbers_of,
    take_rows,
    with_constant_columns,
    with_rows_from,
)
from separatix.data.tables.encoder import ColumnReading, TableEncoder
from separatix.data.tables.frames import Frame

__all__ = [
    "ColumnReading",
    "Features",
    "Frame",
    "TableEncoder",
    "as_array",
    "check_column_order",
    "column_labels",
    "column_names",
    "copy_of",
    "first_row",
    "index_in_another_order",
    "is_categorical",
    "is_table",
    "numbers_of",
    "take_rows",
    "with_constant_columns",
    "with_rows_from",
]
