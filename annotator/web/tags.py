"""Tags and filters that every template has."""

import functools
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from django import template
from django.contrib.staticfiles import finders
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html_join

from analysis import formats
from analysis.audio.containers import AUDIO, TITLES
from analysis.methods.thumbnailers import THUMBNAILERS, Thumbnailer
from analysis.seconds import clock as as_clock
from annotator import access
from annotator.accounts.models import MailFailure
from annotator.annotations import proposers
from annotator.annotations.models import Annotation
from annotator.projects.models import Membership, Project, Role
from annotator.songs.models import Song
from annotator.web import navigation

register = template.Library()


@dataclass(frozen=True)
class Rights:
    """What to offer on a page. Offering is not allowing: views check again through `access`."""

    member: Membership
    own: bool
    curate: bool
    read: bool
    annotate: bool


@register.simple_tag(takes_context=True)
def rights(context: Any, project: Project) -> Rights:
    member = access.membership(context["request"].user, project)
    role = member.role
    return Rights(member, role == Role.OWNER, role in access.CURATORS, role in access.READERS, role in access.WRITERS)


def _links(context: Any, table: navigation.Tabs, key: object) -> list[tuple[str, str]]:
    return [(title, reverse(name, args=[key])) for title, name, roles in table if context["may"].member.role in roles]


def _current(context: Any, links: Iterable[tuple[str, str]]) -> str:
    """The address that is the longest start of this page's."""
    return max((url for _, url in links if context["request"].path.startswith(url)), key=len, default="")


@register.inclusion_tag("tabs.html", takes_context=True)
def tabs(context: Any, song: Song) -> dict[str, Any]:
    """Those of a song's pages that the visitor may open."""
    links = _links(context, navigation.SONG_TABS, song.pk)
    return {"links": links, "current": _current(context, links), "label": "Song"}


@register.inclusion_tag("projects/navigation.html", takes_context=True)
def sidebar(context: Any, project: Project) -> dict[str, Any]:
    """Those of a project's pages that the visitor may open, in their groups."""
    groups = {heading: _links(context, table, project.slug) for heading, table in navigation.PROJECT_GROUPS.items()}
    shown = [(heading, links) for heading, links in groups.items() if links]
    return {"groups": shown, "current": _current(context, chain(*groups.values()))}


@register.inclusion_tag("projects/first_steps.html")
def first_steps(project: Project) -> dict[str, Any]:
    """The next `step` of a project in which nobody has submitted anything: songs, people, then an annotation."""
    if Annotation.objects.people_of(project).exists():
        return {}
    done = [project.songs.exists(), project.memberships.count() > 1, False]
    return {"project": project, "step": done.index(False) + 1}


@register.simple_tag(takes_context=True)
def mail_failures(context: Any) -> Iterable[MailFailure]:
    """The latest mails that could not be sent, for whoever runs the server."""
    return MailFailure.unresolved()[:5] if context["request"].user.is_superuser else []


@register.simple_tag
def thumbnailers() -> Iterable[Thumbnailer]:
    """The published thumbnailers, whose excerpts a song's pages set side by side."""
    return THUMBNAILERS.values()


@register.simple_tag
def proposal_failure(song: Song) -> str:
    """Why a song that can be played has no proposal, if its proposer failed."""
    return proposers.states([song])[song.pk].message if song.playable else ""


@register.filter
def clock(seconds: float | None) -> str:
    return "–" if seconds is None or seconds == "" else as_clock(seconds)


@register.filter
def score(value: float | None) -> str:
    """Two decimals, or a dash for a score that is undefined."""
    return f"{value:.2f}" if isinstance(value, int | float) else "–"


@register.filter
def limit(value: float, digits: int) -> str:
    """An interval's end to so many decimals, or to as many as show on which side of zero it lies."""
    while value and not round(value, digits):
        digits += 1
    return f"{value:.{digits}f}"


@register.filter
def percent(share: float | None) -> str:
    return f"{share:.0%}" if isinstance(share, int | float) else "–"


@register.filter
def pairs(mapping: dict[str, Any]) -> Any:
    """`mapping.items` for keys that users choose: in a template, a key named "items" would hide the method."""
    return mapping.items()


_IMPORT = re.compile(r'\b(?:from|import) "(\.[^"]+)";$', re.MULTILINE)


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


@register.simple_tag
def readable_formats() -> str:
    """The titles of the formats that can be imported, and the programs whose files they cover."""
    return ", ".join(title for format in formats.FORMATS.values() for title in (format.title, *format.programs))


@register.simple_tag
def writable_formats() -> list[formats.Format]:
    return [formats.FORMATS[name] for name in formats.WRITABLE]


@register.simple_tag
def upload_extensions() -> str:
    """The endings of the files that are worth sending from a folder, with spaces between them."""
    return " ".join(sorted({*formats.EXTENSIONS, *AUDIO, ".zip"}))


@register.simple_tag
def audio_titles() -> str:
    return TITLES


@register.simple_tag
def audio_endings() -> str:
    return ",".join(sorted(AUDIO))
