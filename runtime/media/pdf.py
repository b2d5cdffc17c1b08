"""A PDF's text, and its pictured pages. It is read in a child process, which may crash or hang."""

import msgspec

from runtime.child import Unworkable, in_child
from runtime.entries import Picture

_MAX_PAGES = 2000
_MAX_PICTURES = 8
_MAX_TEXT = 5_000_000


class Pdf(msgspec.Struct):
    text: str = ""
    pictures: list[Picture] = []
    problem: str = ""


async def read_pdf(data: bytes, peer: int) -> Pdf:
    try:
        return await in_child(parse_pdf, data, whose=peer)
    except Unworkable as error:
        return Pdf(problem=str(error))


def parse_pdf(data: bytes) -> Pdf:
    """Only ever in a child process."""
    import pypdfium2

    from runtime.media.pictures import MAX_SIDE, as_picture

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        return Pdf(problem="it needs a password" if "password" in str(error) else "it is damaged")
    pages, pictures, size = [], list[Picture](), 0
    for number, page in enumerate(document, 1):
        text = (
            page.get_textpage().get_text_bounded().replace("\r\n", "\n").replace("\0", "").strip()
        )
        label = f"Page {number} of {len(document)}"
        if not text or any(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])):
            if len(pictures) < _MAX_PICTURES:
                drawn = page.render(scale=MAX_SIDE / max(page.get_size())).to_pil()
                pictures.append(as_picture(drawn, lossless=False))
                label += ", also shown as a picture"
            else:
                label += ", whose pictures are not shown"
        pages.append(f"[{label}]\n{text}")
        if (size := size + len(text)) > _MAX_TEXT or number == _MAX_PAGES:
            pages.append("[Any later pages were not read.]")
            break
    return Pdf("\n".join(pages).encode(errors="replace").decode(), pictures)
