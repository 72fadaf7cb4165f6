"""What an image costs: its pixels decide, never the length of its base64."""

import binascii
import struct

_PATCH_PIXELS = 28  # Claude bills one token per 28 x 28 patch
MAX_IMAGE_TOKENS = 4784  # larger images are scaled down; the cap is 1,568 up to Claude 4.6
UNKNOWN_IMAGE_TOKENS = 1568
_HEADER_CHARS = 262_144  # a JPEG's size follows its metadata, which comes in 64 KB segments
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def image_tokens(base64_text: str) -> int:
    """Return the tokens of a PNG, JPEG, GIF or WebP image, or a typical figure for any other."""
    head = base64_text[:_HEADER_CHARS]
    try:
        width, height = _pixels(binascii.a2b_base64(head[: len(head) // 4 * 4]))
    except (ValueError, IndexError, struct.error):
        return UNKNOWN_IMAGE_TOKENS
    patches = -(-width // _PATCH_PIXELS) * -(-height // _PATCH_PIXELS)
    return min(patches, MAX_IMAGE_TOKENS) or UNKNOWN_IMAGE_TOKENS


def _pixels(data: bytes) -> tuple[int, ...]:
    if data.startswith(b"\x89PNG"):
        return struct.unpack_from(">II", data, 16)
    if data.startswith(b"GIF8"):
        return struct.unpack_from("<HH", data, 6)
    if data.startswith(b"\xff\xd8"):
        at = 2
        while data[at + 1] not in _JPEG_FRAMES:
            at += 2 + int.from_bytes(data[at + 2 : at + 4])
        return struct.unpack_from(">HH", data, at + 5)[::-1]
    if data[8:16] == b"WEBPVP8X":
        return tuple(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
    if data[8:16] == b"WEBPVP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if data[8:16] == b"WEBPVP8 ":
        return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
    raise ValueError("not a known image format")
