"""Text that a spreadsheet would run gets an apostrophe in front when written, and loses it when
read. So does such text that has apostrophes already, which makes the round trip exact."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from rankfold._cells import matches, may_hold, replaced

_START = r"'*[=+\-@\t\r]"


def escaped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    if not may_hold(text, b"=+-@\t\r"):
        return text
    is_negative_number = matches(text, r"^-\d+$")
    return pc.if_else(is_negative_number, text, replaced(text, f"^({_START})", r"'\1"))


def unescaped(text: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return replaced(text, f"^'({_START})", r"\1")


def unescaped_name(name: str) -> str:
    return name[1:] if re.match(f"'{_START}", name) else name
