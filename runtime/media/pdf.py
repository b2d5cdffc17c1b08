"""A PDF's text, and its pictured pages. It is read in a child process, which may crash or hang."""

import asyncio
import contextlib
import os
import resource
import sys

import msgspec

from runtime.entries import Picture

_SECONDS = 30
_MAX_PAGES = 2000
_MAX_PICTURES = 8
_MAX_TEXT = 5_000_000
_MAX_MEMORY = 2 << 30
_CHILDREN = asyncio.Semaphore(2)


class Pdf(msgspec.Struct):
    text: str = ""
    pictures: list[Picture] = []
    problem: str = ""


async def read_pdf(data: bytes) -> Pdf:
    path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}  # and none of our secrets
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    async with _CHILDREN:
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, stderr=nowhere, env=path
        )
        try:
            output, _ = await asyncio.wait_for(child.communicate(data), _SECONDS)
            return msgspec.msgpack.decode(output, type=Pdf)
        except (TimeoutError, msgspec.DecodeError):
            return Pdf(problem="it is too complex to read")
        finally:
            with contextlib.suppress(ProcessLookupError):
                child.kill()


def _read(data: bytes) -> Pdf:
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


if __name__ == "__main__":
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY, _MAX_MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (_SECONDS, _SECONDS))  # in case its parent is killed
    sys.stdout.buffer.write(msgspec.msgpack.encode(_read(sys.stdin.buffer.read())))
