"""Reads a store's files directly, to test which data can be recovered from the disk."""

import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

import lz4.block

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# The header of a ClickHouse block: checksum, codec, compressed size (excluding the checksum), uncompressed size.
BLOCK_HEADER = struct.Struct("<16sBII")
CHECKSUM_BYTES = 16
DECOMPRESSORS_BY_CODEC = {
    0x02: lambda block, _: block,
    0x82: lambda block, size: lz4.block.decompress(block, size),
    0x90: lambda block, _: zstd.decompress(block),
}


def read_decompressed_files(directory):
    """Return the content of every file under `directory`, both raw and decompressed.

    Searching only the raw bytes would miss every value inside a compressed block.
    """
    contents = []
    for parent, _, file_names in os.walk(directory):
        for file_name in file_names:
            with suppress(FileNotFoundError):  # A running store deletes parts after merging them.
                content = Path(parent, file_name).read_bytes()
                contents += [content, b"".join(_decompress_blocks(content))]
    return b"\n".join(contents)


def _decompress_blocks(content):
    offset = 0
    while offset + BLOCK_HEADER.size <= len(content):
        _, codec, compressed_size, uncompressed_size = BLOCK_HEADER.unpack_from(content, offset)
        start = offset + BLOCK_HEADER.size
        end = offset + CHECKSUM_BYTES + compressed_size
        if not start <= end <= len(content):
            return
        if codec in DECOMPRESSORS_BY_CODEC:
            yield DECOMPRESSORS_BY_CODEC[codec](content[start:end], uncompressed_size)
        offset = end
