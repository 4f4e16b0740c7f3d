"""A report as one HTML file. It is built as a tree, never from strings, so users' text cannot become markup."""

import base64
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import gmmrec
from gmmrec.errors import UsageError
from gmmrec.evaluation.report.plots.plot import ASSETS, Plot
from gmmrec.formats.tables import printable
from gmmrec.runtime.storage.files import replacing, write_text

PathLike = str | os.PathLike[str]
PLOT_FORMATS = ("pdf", "png", "svg")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

Content = Element | str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Element | Plot]


@dataclass(frozen=True)
class Chapter:
    """One evaluation, or one comparison. The only chapter of a report needs no title."""

    title: str
    lead: str
    sections: Sequence[Section]


def tag(name: str, *children: Content, **attributes: str) -> Element:
    """`name` may end with a class, as in `p.note`."""
    name, _, style = name.partition(".")
    element = Element(name, {"class": style} if style else {}, **{key: printable(v) for key, v in attributes.items()})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        else:
            element.text = (element.text or "") + printable(child)
    return element


def capital(text: str) -> str:
    """Unlike `capitalize`, it leaves the case of a user's label within the text alone."""
    return text[:1].upper() + text[1:]


def table(header: Sequence[str], rows: Iterable[Sequence[Content]], style: str = "numbers") -> Element:
    """The first cell names its row. With the style `numbers`, the others are aligned to the right."""
    head = [tag("thead", tag("tr", *(tag("th", title, scope="col") for title in header)))] if header else []
    body = (tag("tr", tag("th", first, scope="row"), *(tag("td", cell) for cell in rest)) for first, *rest in rows)
    return tag("div.scroll", tag(f"table.{style}", *head, tag("tbody", *body)), tabindex="0")


def write_page(
    path: PathLike | None,
    title: str,
    notes: Sequence[str],
    chapters: Sequence[Chapter],
    plots: PathLike | None,
    plot_format: str,
) -> None:
    """The first note stands under the title, the others at the foot."""
    if plot_format not in PLOT_FORMATS:
        raise UsageError(f"the plot format must be one of {', '.join(PLOT_FORMATS)}, got {plot_format!r}")
    if path is not None:
        write_text(Path(path), f"<!doctype html>\n{tostring(_document(title, notes, chapters), 'unicode', 'html')}\n")
    if plots is not None:
        for number, chapter in enumerate(chapters, 1):
            words = "-".join(re.findall("[a-z0-9]+", chapter.title.lower()))[:60]
            prefix = f"{number}-{words}-" if len(chapters) > 1 else ""
            for plot in (block for section in chapter.sections for block in section.blocks if isinstance(block, Plot)):
                with replacing(Path(plots) / f"{prefix}{plot.name}.{plot_format}") as stream:
                    stream.write(plot.render(plot_format))


def _document(title: str, notes: Sequence[str], chapters: Sequence[Chapter]) -> Element:
    style = Element("style")
    style.text = (ASSETS / "report.css").read_text("utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("link", rel="icon", href="data:,"),
        style,
    )
    header = tag(
        "header", tag("p.brand", "gmmrec report"), tag("h1", title), *(tag("p.lead", note) for note in notes[:1])
    )
    several = len(chapters) > 1
    if several:
        links = (tag("a", chapter.title, href=f"#part-{number}") for number, chapter in enumerate(chapters, 1))
        header.append(tag("nav", *links))
    parts = (
        tag(
            "article",
            *([tag("h2.chapter", chapter.title)] if several else []),
            tag("p.lead", chapter.lead),
            *(_section(section, "h3" if several else "h2") for section in chapter.sections if section.blocks),
            id=f"part-{number}",
        )
        for number, chapter in enumerate(chapters, 1)
    )
    footer = tag("footer", *(tag("p", note) for note in (*notes[1:], f"Made by gmmrec {gmmrec.__version__}.")))
    return tag("html", head, tag("body", header, tag("main", *parts), footer), lang="en")


def _section(section: Section, heading: str) -> Element:
    blocks = (_figure(block) if isinstance(block, Plot) else block for block in section.blocks)
    return tag("section", tag(heading, section.title), tag("div.blocks", *blocks))


def _figure(plot: Plot) -> Element:
    source = f"data:image/svg+xml;base64,{base64.b64encode(plot.render('svg')).decode()}"
    image = tag("img", src=source, alt=f"Plot: {plot.name}")
    width = "half" if plot.is_half else "wide"
    return tag(f"figure.{width}", tag("div.scroll", image), tag("figcaption", plot.caption))
