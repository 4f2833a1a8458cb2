"""Streams the items of an import file: JSON Lines, an array or indented objects, in any usual encoding."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import re
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from observatory_app import limits
from observatory_app.text.json_text import BadJson, parse_json

_CHUNK_CHARS = 2**18
_LONGEST_ITEM = 4 * limits.BODY_BYTES
_TOO_LONG = f"is over the limit of {_LONGEST_ITEM // 2**20} MiB for one turn"
# A string, or a bracket. A string that lacks its closing quote runs to the end of its line.
_TOKEN = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+(")?|[\[\]{}]')


class Item(NamedTuple):
    line: int
    value: Any = None
    problem: str | None = None


def read_items(file: IO[bytes]) -> Iterator[Item]:
    try:
        yield from _items(_as_text(file))
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        yield Item(0, problem=f"the compressed file is damaged or cut short: {error}")


def _as_text(file: Any) -> IO[str]:
    head = file.peek(6)
    for magic, opener in ((b"\x1f\x8b", gzip.open), (b"\xfd7zXZ", lzma.open), (b"BZh", bz2.open)):
        if head.startswith(magic):
            file = opener(file)
            head = file.peek(4)
            break
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    else:
        encoding = "utf-16-be" if head[:1] == b"\0" else "utf-16-le" if head[1:2] == b"\0" else "utf-8-sig"
    return io.TextIOWrapper(file, encoding, errors="replace")


def _items(text: IO[str]) -> Iterator[Item]:
    number, first = 0, "\n"
    while first.isspace():
        number += first.endswith("\n")
        first = text.readline(_CHUNK_CHARS)
    second = text.readline(_CHUNK_CHARS)
    opening = first.strip()
    is_array = re.match(r"\[\s*($|[{\]])", opening)
    is_indented = opening == "{" or (opening.startswith("{") and re.match(r'\s+"', second))
    if is_array or is_indented:
        yield from _nested(itertools.chain([first + second], iter(lambda: text.read(_CHUNK_CHARS), "")), number)
    else:
        yield from _lines(itertools.chain([first, second], iter(lambda: text.readline(_CHUNK_CHARS), "")), number)


def _lines(pieces: Iterator[str], number: int) -> Iterator[Item]:
    line: list[str] = []
    size = 0
    for piece in itertools.chain(pieces, ["\n"]):
        size += len(piece)
        if size <= _LONGEST_ITEM:
            line.append(piece)
        if piece.endswith("\n"):
            whole = "".join(line).strip("\ufeff\x1a \t\n")
            if size > _LONGEST_ITEM:
                yield Item(number, problem=_TOO_LONG)
            elif whole:
                yield _parsed(whole.removesuffix(","), number)
            line, size, number = [], 0, number + 1


def _nested(chunks: Iterator[str], number: int) -> Iterator[Item]:
    """Find each outermost object by counting brackets, and parse it alone."""
    buffer, scanned, depth, open_arrays = "", 0, 0, 0
    for chunk in itertools.chain(chunks, ["\n"]):
        buffer, consumed = buffer + chunk, 0
        for token in _TOKEN.finditer(buffer, scanned):
            mark = buffer[token.start()]
            if mark == '"' and not token[1] and token.end() >= len(buffer) - 1 and buffer[-1] != "\n":
                break  # the string goes on in the next chunk
            scanned = token.end()
            if depth == 0:
                between = buffer[consumed : token.start()]
                number += between.count("\n")
                if mark in '"}' or between.strip(", \t\n"):
                    yield Item(number, problem="holds something that is not a JSON object")
                open_arrays += (mark == "[") - (mark == "]")
                depth, consumed = (1, token.start()) if mark == "{" else (0, scanned)
            elif mark in "{}":
                depth += 1 if mark == "{" else -1
                if depth == 0:
                    yield _parsed(buffer[consumed:scanned], number)
                    number, consumed = number + buffer.count("\n", consumed, scanned), scanned
        buffer, scanned = buffer[consumed:], scanned - consumed
        if len(buffer) > _LONGEST_ITEM:
            yield Item(number, problem=f"{_TOO_LONG}; the rest of the file was not read")
            return
    if buffer.strip(", \t\n\x1a") or open_arrays > 0:
        yield Item(number, problem="the file ends in the middle of its JSON; nothing from here on was read")


def _parsed(text: str, line: int) -> Item:
    try:
        return Item(line, parse_json(text.encode()))
    except BadJson as error:
        return Item(line, problem=str(error).replace(" at line 1 column", " at column"))
