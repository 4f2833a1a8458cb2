"""Compresses bytes into zstd frames, alone or against other bytes that are known to resemble them.

Each frame has a checksum, or damage or a wrong dictionary could give wrong words rather than an error.
"""

import threading

import zstandard

# On agents' turns this packs a tenth tighter than the default, 3. Higher levels gain little more.
_LEVEL = 6
_per_thread = threading.local()


def compress(data: bytes) -> bytes:
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = zstandard.ZstdCompressor(level=_LEVEL, write_checksum=True)
    compressor: zstandard.ZstdCompressor = _per_thread.compressor
    return compressor.compress(data)


def compressor_against(content: bytes) -> zstandard.ZstdCompressor:
    return zstandard.ZstdCompressor(level=_LEVEL, dict_data=_dictionary(content), write_checksum=True)


def decompress(frame: bytes | memoryview, *, against: bytes | None = None) -> bytes:
    if against is None:
        return zstandard.decompress(frame)
    return zstandard.ZstdDecompressor(dict_data=_dictionary(against)).decompress(frame)


def _dictionary(content: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
