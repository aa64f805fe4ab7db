"""Data files, in every form that people save them. Importing this package does not import polars."""

from fuzzyshell.tables.data_files import DataFile
from fuzzyshell.tables.reading import open_table, read_numbers, read_table
from fuzzyshell.tables.table import Block, Table

__all__ = ["Block", "DataFile", "Table", "open_table", "read_numbers", "read_table"]
