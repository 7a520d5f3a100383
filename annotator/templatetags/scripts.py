"""Telling the browser early which modules a page needs."""

import functools
import posixpath
import re
from pathlib import Path

from django import template
from django.contrib.staticfiles import finders
from django.templatetags.static import static
from django.utils.html import format_html_join

register = template.Library()

_IMPORT = re.compile(r'\bfrom "(\.[^"]+)";$', re.MULTILINE)


@register.simple_tag
@functools.cache
def preload_modules(entry: str) -> str:
    """A link for a module and for all that it imports, which otherwise cost a round trip for each depth."""
    names = [entry]
    for name in names:
        for relative in _IMPORT.findall(Path(str(finders.find(name))).read_text(encoding="utf-8")):
            if (imported := posixpath.normpath(f"{name}/../{relative}")) not in names:
                names.append(imported)
    return format_html_join("\n", '<link rel="modulepreload" href="{}">', ([static(name)] for name in names))
