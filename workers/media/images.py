"""Encoding an image for any provider: upright, small enough, and without its metadata."""

import contextlib
import io
import warnings
from typing import BinaryIO

from PIL import ExifTags, Image, ImageFile, PngImagePlugin

from ...protocol.images import MAX_BYTES, MAX_SIDE, EncodedImage
from ..runtime import JobError

MAX_PIXELS = 100_000_000

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_MAX_PNG_BYTES = 1_500_000  # A larger one is a photograph, which JPEG suits better.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

PngImagePlugin.MAX_TEXT_CHUNK = 16 * 2**20  # Editors leave megabytes of history there.


def read_image(file: BinaryIO, name: str) -> tuple[str, EncodedImage]:
    """Its description, and itself."""
    try:
        with warnings.catch_warnings(action="ignore"), _opened(file) as image:
            facts = [image.get_format_mimetype() or "", f"{image.width}x{image.height}"]
            facts += ["its first frame"] * (image.format != "MPO" and getattr(image, "is_animated", False))
            size = image.size
            image.draft(None, (MAX_SIDE, MAX_SIDE))  # A JPEG can be decoded at a fraction of its size.
            if image.width * image.height > MAX_PIXELS:  # Known from its header, before any is decoded.
                raise Image.DecompressionBombError
            encoded = _encoded(image)
    except Image.DecompressionBombError:
        raise JobError(
            f"{name} has more than {MAX_PIXELS:,} pixels, and is not opened. Use a smaller one."
        ) from None
    except Exception:  # A damaged file can make a decoder raise anything.
        raise JobError(f"{name} is a damaged picture, and cannot be read. Export it again.") from None
    if size != (encoded.width, encoded.height):
        facts.append(f"shown at {encoded.width}x{encoded.height}")
    return f"image {name} ({', '.join(facts)})", encoded


def _opened(file: BinaryIO) -> ImageFile.ImageFile:
    """As in a browser, a wrong checksum on metadata is no reason to refuse it. Missing pixels are."""
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        return Image.open(file, formats=_FORMATS)
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False


def _encoded(original: Image.Image) -> EncodedImage:
    original.load()
    image = original
    if image.mode.startswith("I"):  # Converting would turn all but the darkest of 16 bits white.
        image = image.point(lambda level: level / 256)
    if image.mode != (mode := "RGBA" if image.has_transparency_data else "RGB"):
        image = image.convert(mode)  # Each copy at its full size can take 400 MB.
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    with contextlib.suppress(Exception):  # Damaged metadata is no reason to refuse the image.
        image = image.transpose(_UPRIGHT[original.getexif()[ExifTags.Base.Orientation]])
    image.info.clear()
    if original.format not in ("JPEG", "MPO") and len(data := _saved(image, "PNG")) <= _MAX_PNG_BYTES:
        return EncodedImage(data, "image/png", *image.size)
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    tries = (_saved(image, "JPEG", quality=quality) for quality in (88, 60, 20))
    return EncodedImage(next(data for data in tries if len(data) <= MAX_BYTES), "image/jpeg", *image.size)


def _saved(image: Image.Image, form: str, **options: int) -> bytes:
    image.save(buffer := io.BytesIO(), form, **options)
    return buffer.getvalue()
