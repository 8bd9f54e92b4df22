"""Which format a file has: a binary one by its name, and a text one by how it starts."""

from pathlib import Path

from rankfold._files import blocks, json_lines
from rankfold._files.delimited import Delimited
from rankfold._files.grid import Grid, Request
from rankfold._files.source import Source, is_data
lazy from rankfold._files.parquet import Parquet
lazy from rankfold._files.workbook import open_sheet

_PARQUET = (".parquet", ".parq", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def open_grid(source: Source, request: Request) -> Grid:
    request.refuse(source.name, "variable")
    if source.suffix in _WORKBOOKS:
        request.refuse(source.name, "sep")
        return open_sheet(source, request)

    request.refuse(source.name, "sheet")
    files = _files_in(source.content) if isinstance(source.content, Path) else None
    tables = [file for file in files or [] if file.suffix.lower() in _PARQUET]
    if tables or source.suffix in _PARQUET:
        request.refuse(source.name, "sep", "header")
        return Parquet(source, files, request.threads)

    text = source.text(request.encoding) if files is None else blocks.joined(source.name, files)
    if blocks.are_in(text):
        request.refuse(source.name, "sep", "header")
        return blocks.Blocks(text)
    if json_lines.are_in(text):
        request.refuse(source.name, "sep", "header")
        return json_lines.JsonLines(text, request)
    return Delimited.open(text, request)


def _files_in(folder: Path) -> list[Path] | None:
    if not folder.is_dir():
        return None
    files = (file for file in folder.rglob("*") if is_data(file.relative_to(folder)))
    return sorted(file for file in files if file.is_file())
