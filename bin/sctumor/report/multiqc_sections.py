"""Sections of the report, as MultiQC custom content."""

import base64
import json
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

type Section = dict[str, Any]  # MultiQC's schema, whose keys depend on plot_type


class Markup(str):
    """Text that is HTML already. Anything else in a table is escaped."""


def create_section(key: str, title: str, description: str, plot_type: str, data: object, **config: object) -> Section:
    header = {"id": key, "section_name": title, "description": description, "plot_type": plot_type}
    return {**header, "data": data, **config}


def write_sections(sections: list[Section], directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for section in sections:
        (directory / f"{section['id']}_mqc.json").write_text(json.dumps(section))


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return value if isinstance(value, Markup) else escape(str(value))


def render_table(table: pd.DataFrame) -> str:
    head = "".join(f"<th>{escape(str(name))}</th>" for name in table.columns)
    rows = ("".join(f"<td>{_format_cell(value)}</td>" for value in row) for row in table.itertuples(index=False))
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="table table-sm"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def render_paragraphs(*texts: str) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts)


def render_image(path: Path, title: str) -> str:
    return (
        f'<img alt="{title}" loading="lazy" style="max-width:100%;display:block" '
        f'src="data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}">'
    )
