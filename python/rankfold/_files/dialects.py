"""Delimited text as other programs write it, rewritten as CSV parsers take it, line for line."""

import re

from rankfold._files.layout import SPACES, Layout


def as_plain_csv(text: bytes, layout: Layout) -> bytes:
    """With a separator of one byte, standard quotes, and no headers of files that were joined."""
    header, delimiter = layout.header_line, layout.delimiter
    if header and layout.width > 1 and _has(text, header):
        again = rb"(?<![^\r\n])(\xef\xbb\xbf)?" + re.escape(header) + rb"(?![^\r\n])"
        text = re.sub(again, b"", text)
    if layout.separator == SPACES:
        return _single_spaced(text)
    if delimiter != layout.separator:
        text = text.replace(layout.separator.encode(), delimiter.encode())
    if _has(text, b'\\"'):
        text = _with_doubled_quotes(text, delimiter)
    if delimiter not in ",;" and b'"' in text:
        return _with_literal_quotes(text, delimiter)
    return text


def _has(text: bytes, part: bytes) -> bool:
    """Looking for one byte is far faster than for many, and one is usually missing."""
    return all(byte in text for byte in sorted(set(part), reverse=True)) and part in text


def _with_doubled_quotes(text: bytes, delimiter: str) -> bytes:
    """MySQL and others put a backslash before a quote in a quoted cell."""
    ends = re.escape(delimiter) + r"\r\n"
    cell = rf'"(?<![^{ends}]")[^"\\\r\n]*(\\.[^"\\\r\n]*)+"(?![^{ends}])'.encode()
    return re.sub(cell, lambda found: re.sub(rb"\\(.)", _undone, found[0]), text)


def _undone(escape: re.Match[bytes]) -> bytes:
    return b'""' if escape[1] == b'"' else escape[0]


def _with_literal_quotes(text: bytes, delimiter: str) -> bytes:
    """Such files are often written without quoting, so "Up" again is a cell as it stands."""
    ends = re.escape(delimiter) + r"\r\n"
    cell = rf'"(?<![^{ends}]")[^"{ends}]+" *[^" {ends}][^{ends}]*'.encode()
    return re.sub(cell, lambda found: b'"' + found[0].replace(b'"', b'""') + b'"', text)


def _single_spaced(text: bytes) -> bytes:
    text = text.replace(b"\t", b" ")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    for end in (b"\n", b"\r"):
        text = text.replace(b" " + end, end).replace(end + b" ", end)
    return text.strip(b" ")
