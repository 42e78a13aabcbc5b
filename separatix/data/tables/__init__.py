"""pandas and polars frames, and arrays of objects or strings, as matrices."""

from separatix.data.tables.containers import as_array, is_table, take_rows
from separatix.data.tables.encoder import ColumnReading, TableEncoder

__all__ = ["ColumnReading", "TableEncoder", "as_array", "is_table", "take_rows"]
