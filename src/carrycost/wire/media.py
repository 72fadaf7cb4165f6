"""What an attachment costs. Its pixels, pages or length decide, never its base64 as text."""

import binascii
import re
import zlib

from carrycost.content.image import UNKNOWN_IMAGE_TOKENS, image_tokens
from carrycost.content.patterns import pattern

_UNKNOWN_PAGES = 3  # for a document behind a URL or an id, until a bill says better
_BYTES_PER_PAGE = 50_000  # for a PDF whose page tree is encrypted
_BYTES_PER_MEDIA_TOKEN = 1000  # 32 tokens a second at about 256 kbit/s
_MAX_INFLATED_BYTES = 2**24
_PAGE_NODE = pattern(rb"/Type\s{0,9}/Pages\b")
_COUNT = pattern(rb"/Count\s{1,9}(\d{1,6})")
_OBJECT_STREAM = pattern(rb"/ObjStm\b.{0,300}?stream\r?\n", re.DOTALL)


def attachment_tokens(media_type: str, data: str, page_tokens: int) -> int:
    """Return the tokens of base64 `data`, a data URL, or (without either) an unseen file."""
    if data.startswith("data:"):
        head, _, data = data.partition(",")
        media_type = head[5:]
    elif "://" in data[:12]:
        data = ""
    data = data.replace("-", "+").replace("_", "/")  # Google's SDK writes the URL-safe alphabet
    if media_type.startswith("image"):
        return image_tokens(data) if data else UNKNOWN_IMAGE_TOKENS
    if not data:
        return _UNKNOWN_PAGES * page_tokens
    size = len(data) * 3 // 4
    if media_type.startswith(("audio", "video")):
        return size // _BYTES_PER_MEDIA_TOKEN + 1
    if media_type.startswith("text"):
        return size // 3 + 1
    return (_pdf_pages(data) or size // _BYTES_PER_PAGE + 1) * page_tokens


def _pdf_pages(data: str) -> int:
    """Read the count at the root of the page tree, which newer files keep compressed."""
    try:
        pdf = binascii.a2b_base64(data + "==")
    except ValueError:
        return 0
    pages, room = _largest_count(pdf), _MAX_INFLATED_BYTES
    starts = [found.end() for found in _OBJECT_STREAM.finditer(pdf)]
    for start, end in zip(starts, [*starts[1:], len(pdf)], strict=False):
        try:
            objects = zlib.decompressobj().decompress(pdf[start:end], room)
        except zlib.error:
            continue
        pages = max(pages, _largest_count(objects))
        if (room := room - len(objects)) <= 0:
            break
    return pages


def _largest_count(objects: bytes) -> int:
    """Look in each node of the tree, from the end of the dictionary before it to its own."""
    largest = end = 0
    for node in _PAGE_NODE.finditer(objects):
        if node.start() < end:
            continue
        start = max(objects.rfind(b">>", end, node.start()), end)
        end = objects.find(b">>", node.end())
        end = len(objects) if end < 0 else end
        if count := _COUNT.search(objects, start, end):
            largest = max(largest, int(count[1]))
    return largest
