"""Bodies are JSON. A request's is read as that whatever its Content-Type, and may be gzipped."""

import gzip
import zlib
from collections.abc import Iterable, Mapping
from typing import IO, Any

from pydantic_core import to_json
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from observatory_app.api.errors import ApiError
from observatory_app.text import limits
from observatory_app.text.json_text import BadJson, TooMuchJson, parse_json

_REMEDY = 'Send smaller batches, or one large turn in parts, each with "append": true.'
TOO_LARGE = f"The body is over the limit of {limits.BODY_BYTES // 2**20} MiB, zipped or not. {_REMEDY}"


class JsonParser(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        try:
            return parse_json(read_body(stream, (parser_context or {})["request"].headers))
        except TooMuchJson as error:
            raise ApiError("BODY_TOO_LARGE", f"The body {error}. {_REMEDY}", status=413) from None
        except BadJson as error:
            raise ApiError("INVALID_JSON", f"The body is refused: {error}.") from None


class JsonRenderer(BaseRenderer):
    """It writes a whole turn several times as fast as DRF's own."""

    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else to_json(data, inf_nan_mode="strings")


def read_body(stream: IO[bytes], headers: Mapping[str, str]) -> bytes:
    if int(headers.get("Content-Length") or 0) > limits.BODY_BYTES:
        raise ApiError("BODY_TOO_LARGE", TOO_LARGE, status=413)
    encoding = headers.get("Content-Encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise ApiError("UNSUPPORTED_ENCODING", "Content-Encoding must be gzip, or absent.", status=415)
    return stream.read() if encoding == "identity" else _unzip(stream)


def _unzip(stream: IO[bytes]) -> bytes:
    pieces, size = [], 0
    try:
        with gzip.GzipFile(fileobj=stream, mode="rb") as unzipped:
            while piece := unzipped.read(2**20):
                size += len(piece)
                if size > limits.BODY_BYTES:
                    raise ApiError("BODY_TOO_LARGE", TOO_LARGE, status=413)
                pieces.append(piece)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ApiError("INVALID_GZIP", f"The body is not whole gzip data: {error}.") from None
    return b"".join(pieces)


class AlwaysJson(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser:
        return next(iter(parsers))

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
