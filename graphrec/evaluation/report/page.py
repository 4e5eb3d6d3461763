"""A document as one HTML file that runs nothing and fetches nothing."""

import re
from collections.abc import Mapping
from html import escape
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

from graphrec.evaluation.report import svg
from graphrec.evaluation.report.document import (
    Chart,
    Document,
    LineChart,
    ReportTable,
    Section,
    Strong,
)
from graphrec.runtime.overwriting import Output, check_target, read_start, replace_file

_BRAND = '<header><p class="brand">graphrec</p>'
# The shape of an unedited report, by which one with no recorded checksum is recognised.
_FORM = re.compile(
    rf'<!doctype html>\n(?s:.*?)</head>\n<body>\n{_BRAND}<h1>[^<]*</h1>\n<p class="lead">[^<]*</p>'
    r"</header>\n<main>\n(<section><h2>(?!.*<(p>|br|td>|!--)).*</section>\n)+"
    r"</main>\n</body>\n</html>\n(<!-- sha256 \w+ -->\n)?"
)


def _has_page_form(path: Path) -> bool:
    return _BRAND in read_start(path) and bool(_FORM.fullmatch(path.read_text("utf-8", "replace")))


_REPORT = Output("report", _has_page_form, private=False)


class Summarised:
    """A result that prints as a paragraph and tables, in a terminal and in a notebook."""

    def _summarise(self) -> tuple[str, list[ReportTable]]:
        raise NotImplementedError

    def __repr__(self) -> str:
        lead, tables = self._summarise()
        lines = [lead]
        for table in tables:
            # `repr` spells control characters out.
            rows = [[repr(cell)[1:-1] for cell in row] for row in (table.columns, *table.rows)]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            body = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
            lines += table.title and f"\n{table.title}", *body, table.note
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        lead, tables = self._summarise()
        return _render_paragraph(lead, "lead") + "".join(map(_render_table, tables))


def check_report(path: str | PathLike[str] | None, force: bool) -> None:
    """Refuse a path that `write_page` would refuse, before the work and not after it."""
    if path is not None:
        check_target(Path(path), _REPORT, force)


def write_page(document: Document, path: str | PathLike[str], force: bool = False) -> None:
    """Write the page. It replaces an unedited report, and any other file only with `force`."""
    with replace_file(Path(path), _REPORT, force) as draft:
        draft.write_text(render_page(document), encoding="utf-8")


def render_page(document: Document) -> str:
    """The document as a whole HTML page."""
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    record = "".join(
        f"<dt>{escape(name)}</dt><dd>{escape(_format_record(value))}</dd>"
        for name, value in document.record.items()
    )
    sections = "\n".join(map(_render_section, document.sections))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(document.title)}</title>
<style>
{style}</style>
</head>
<body>
{_BRAND}<h1>{escape(document.title)}</h1>
<p class="lead">{escape(document.lead)}</p></header>
<main>
{sections}
<section><h2>For the record</h2><dl>{record}</dl></section>
</main>
</body>
</html>
"""


def _format_record(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={setting}" for key, setting in value.items())
    return "; ".join(map(_format_record, value)) if isinstance(value, list) else str(value)


def _render_section(section: Section) -> str:
    intro = _render_paragraph(section.text, "intro")
    tables = "".join(map(_render_table, section.tables))
    charts = "".join(map(_render_figure, section.charts))
    return (
        f"<section><h2>{escape(section.title)}</h2>{intro}{tables}"
        + (charts and f'<div class="charts">{charts}</div>')
        + "</section>"
    )


def _render_table(table: ReportTable) -> str:
    def cell(tag: str, column: int, text: str) -> str:
        content = f"<b>{escape(text)}</b>" if isinstance(text, Strong) else escape(text)
        kind = "words" if column < table.labels else "number"
        return f'<{tag} class="{kind}">{content}</{tag}>'

    head, *body = (
        f"<tr>{''.join(cell(tag, column, text) for column, text in enumerate(row))}</tr>"
        for tag, row in [("th", table.columns), *(("td", row) for row in table.rows)]
    )
    return (
        f'<div class="table"><table><caption>{escape(table.title)}</caption><thead>{head}</thead>'
        f"<tbody>{''.join(body)}</tbody></table>{_render_paragraph(table.note, 'note')}</div>"
    )


def _render_figure(chart: Chart) -> str:
    if isinstance(chart, LineChart):
        keys = "".join(
            f"<li>{svg.draw_swatch(line)}{escape(line.name)}</li>" for line in chart.lines
        )
        drawn = f'{svg.draw_lines(chart)}<ul class="legend">{keys}</ul>'
    else:
        drawn = svg.draw_whiskers(chart)
    return f"<figure><figcaption>{escape(chart.title)}</figcaption>{drawn}</figure>"


def _render_paragraph(text: str, kind: str) -> str:
    return text and f'<p class="{kind}">{escape(text)}</p>'
