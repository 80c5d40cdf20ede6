"""A self-contained HTML page. Every text that goes into it is escaped here."""

import base64
from collections.abc import Sequence
from html import escape
from importlib.resources import files


class Page:
    def __init__(self, title: str, subtitle: str) -> None:
        self._title = title
        self._parts = [_element("h1", title), _element("p", subtitle, "subtitle")]

    def verdict(self, good: bool, headline: str, findings: Sequence[tuple[str, str]]) -> None:
        """Each finding is a statement, and what follows from it."""
        items = (f"<p>{_element('b', said)} {escape(advice)}</p>" for said, advice in findings)
        content = _element("h2", headline) + "".join(items)
        self._parts.append(
            f'<section id="verdict" class="{"good" if good else "bad"}">{content}</section>'
        )

    def tiles(self, figures: Sequence[tuple[str, str]]) -> None:
        tiles = (f"<div>{_element('b', value)}{escape(label)}</div>" for value, label in figures)
        self._parts.append(f'<div class="tiles">{"".join(tiles)}</div>')

    def section(self, heading: str, text: str) -> None:
        self._parts += [_element("h2", heading), _element("p", text)]

    def table(self, rows: Sequence[Sequence[str]]) -> None:
        """The first row is the header."""
        cells = [
            "".join(_element("td" if number else "th", cell) for cell in row)
            for number, row in enumerate(rows)
        ]
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        self._parts.append(f'<div class="table"><table>{body}</table></div>')

    def image(self, png: bytes, description: str) -> None:
        data = base64.b64encode(png).decode()
        self._parts.append(f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">')

    def html(self) -> str:
        style = files("digesta.twin").joinpath("page.css").read_text(encoding="utf-8")
        head = (
            '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
            f"{_element('title', self._title)}<style>{style}</style>"
        )
        body = "\n".join(self._parts)
        return (
            f'<!doctype html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'
        )


def _element(tag: str, text: str, css_class: str = "") -> str:
    attribute = f' class="{css_class}"' if css_class else ""
    return f"<{tag}{attribute}>{escape(text)}</{tag}>"
