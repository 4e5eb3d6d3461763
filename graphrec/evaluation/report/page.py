"""A document as one HTML file that runs nothing and fetches nothing."""

import os
from html import escape
from importlib.resources import files
from pathlib import Path

from graphrec.errors import SettingError
from graphrec.evaluation.report import svg
from graphrec.evaluation.report.document import Chart, Document, LineChart, Section, Strong, Table


def check_target(path: str | Path | None) -> None:
    """Refuse before the work, not after it, and never write over somebody's data."""
    if path is None:
        return
    path = Path(path)
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise SettingError(f"Cannot write the report to {path}: name a file in a writable folder.")
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"{path} exists and is not an .html file. Give the report another name.")


def write_page(document: Document, path: str | Path) -> None:
    try:
        Path(path).write_text(page(document), encoding="utf-8")
    except OSError as error:
        raise SettingError(f"Cannot write the report to {path}: {error.strerror}.") from None


def page(document: Document) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    record = "".join(
        f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>"
        for name, value in document.record.items()
    )
    sections = "\n".join(map(_section, document.sections))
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
<header><p class="brand">graphrec</p><h1>{escape(document.title)}</h1>
<p class="lead">{escape(document.lead)}</p></header>
<main>
{sections}
<section><h2>For the record</h2><dl>{record}</dl></section>
</main>
</body>
</html>
"""


def _section(section: Section) -> str:
    tables = "".join(map(_table, section.tables))
    charts = "".join(map(_figure, section.charts))
    return (
        f"<section><h2>{escape(section.title)}</h2>{_paragraph(section.text, 'intro')}{tables}"
        + (charts and f'<div class="charts">{charts}</div>')
        + "</section>"
    )


def _table(table: Table) -> str:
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
        f"<tbody>{''.join(body)}</tbody></table>{_paragraph(table.note, 'note')}</div>"
    )


def _figure(chart: Chart) -> str:
    if isinstance(chart, LineChart):
        keys = "".join(f"<li>{svg.swatch(line)}{escape(line.name)}</li>" for line in chart.lines)
        drawn = f'{svg.line_chart(chart)}<ul class="legend">{keys}</ul>'
    else:
        drawn = svg.whisker_chart(chart)
    return f"<figure><figcaption>{escape(chart.title)}</figcaption>{drawn}</figure>"


def _paragraph(text: str, kind: str) -> str:
    return text and f'<p class="{kind}">{escape(text)}</p>'
