"""What a sign-in tells the operator, on a terminal or in the console."""

from collections.abc import Callable
from typing import NamedTuple


class Step(NamedTuple):
    text: str
    link: str = ""
    scan: bool = False  # the link is for a phone, as a QR code


Show = Callable[[Step], None]


def on_terminal(step: Step) -> None:
    print(step.text, flush=True)
    if step.scan:
        import segno  # it comes with each platform that has something to scan

        segno.make_qr(step.link).terminal(compact=True, border=2)
    if step.link:
        print("If it does not scan, open " * step.scan + step.link, flush=True)


def qr_rows(link: str) -> list[str]:
    import segno

    return ["".join(map(str, row)) for row in segno.make_qr(link).matrix]
