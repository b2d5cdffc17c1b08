"""Any picture as one that every provider accepts. These calls block."""

import base64
import io

from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from runtime.entries import Picture

MAX_SIDE = 1568  # providers shrink anything larger themselves
_MAX_PIXELS = 80_000_000
_MAX_LOSSLESS = 300_000  # bytes
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")

ImageFile.LOAD_TRUNCATED_IMAGES = True  # like viewers, also forgive an optional part's checksum


def read_picture(data: bytes) -> Picture | None:
    """None if it is no picture. Raises `ValueError` for one that cannot be shown."""
    return next(iter(read_in_strips(data, most=1)), None)


def read_in_strips(data: bytes, most: int = 8) -> list[Picture]:
    """As `read_picture`, but a long screenshot is cut up, since shrinking would blur its text."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            lossless = image.format != "JPEG"
            image.draft("RGB", (MAX_SIDE, MAX_SIDE))
            if image.width * image.height > _MAX_PIXELS:
                raise ValueError("it has too many pixels")
            upright = ImageOps.exif_transpose(image)
            width, height = upright.size
            count = min(most, height // (2 * width) + 1) if height > max(3 * width, MAX_SIDE) else 1
            step = -(-height // count)
            boxes = ((0, top, width, min(top + step, height)) for top in range(0, height, step))
            return [as_picture(upright.crop(box), lossless) for box in boxes]
    except UnidentifiedImageError:
        return []
    except Image.DecompressionBombError:
        raise ValueError("it has too many pixels") from None
    except (OSError, SyntaxError):
        raise ValueError("it is damaged") from None


def as_picture(image: Image.Image, lossless: bool) -> Picture:
    """Drawn anew, so that its metadata, such as where it was taken, goes to no provider."""
    if image.mode.startswith("I"):  # 16 bits of grey, which `convert` would clip
        image = image.convert("I").point(lambda grey: grey / 257)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image if image.mode == "RGBA" else None)
    kind, buffer = "png", io.BytesIO()
    if lossless:  # as a screenshot's small print needs
        flat.save(buffer, kind, compress_level=3)
    if not 0 < buffer.tell() <= _MAX_LOSSLESS:
        kind, buffer = "jpeg", io.BytesIO()
        flat.save(buffer, kind, quality=85)
    return Picture(f"image/{kind}", base64.b64encode(buffer.getvalue()).decode())
