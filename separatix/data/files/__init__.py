"""Data files as pandas frames. Reading needs the ``cli`` extra."""

from separatix.data.files._reader import FileTable, read_table

__all__ = ["FileTable", "read_table"]
