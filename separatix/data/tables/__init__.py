"""pandas, polars and pyarrow frames, and arrays of objects or strings, as matrices."""

from separatix.data.tables._encoder import ColumnReading, TableEncoder

__all__ = ["ColumnReading", "TableEncoder"]
