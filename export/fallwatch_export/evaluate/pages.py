"""Fills in the HTML templates beside this file. parts.html holds what they share."""

from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("fallwatch_export", "evaluate"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template(template).render(**values)
