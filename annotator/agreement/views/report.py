"""A project's agreement report, live or saved, and its leaderboard."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.safestring import SafeString, mark_safe

from analysis.metrics import Protocol
from analysis.study import score_sheet
from analysis.study.columns import Column, leading
from analysis.study.outputs import DOWNLOADS, file_stem
from analysis.study.rendering import algorithm_tables, charts, markup, tables
from analysis.study.rendering.outline import Block, breakdown_names, filled, scored_levels, subtitle
from analysis.study.schema import Leaderboard
from analysis.study.schema import Report as StudyReport
from annotator import access
from annotator.agreement import splits
from annotator.agreement.models.reports import Report
from annotator.agreement.selections import Settings
from annotator.projects.models import Membership
from annotator.songs.choices import song_widget
from annotator.web.views import Request, page_of

MEANS_ONLY = "Only each song’s means. The live report has every pair"


@dataclass
class Choices:
    """What the visitor has chosen to look at. A view adds its pager, and the breakdowns that it offers."""

    request: Request
    member: Membership
    level: str
    column: Column
    context: dict[str, Any] = field(default_factory=dict)


def live_settings(request: Request) -> Settings:
    return Settings(
        Protocol(merge_primes="primes" in request.GET),
        include_exposed="exposed" in request.GET,
        split=request.GET.get("split", ""),
    )


def markup_of(blocks: Iterable[Block], image: markup.Image | None = None) -> SafeString:
    return mark_safe("".join(markup.fragment(block, _song_address, image) for block in filled(blocks)))


def _song_address(pk: int) -> str:
    return reverse("song", args=[pk])


def live(request: Request, slug: str) -> HttpResponse:
    member = access.membership(request.user, slug, access.READERS)
    return _page(request, member, Report.objects.live(member.project, live_settings(request)))


def saved(request: Request, slug: str, pk: int) -> HttpResponse:
    member = access.membership(request.user, slug, access.READERS)
    return _page(request, member, get_object_or_404(member.project.reports.saved().defer("frozen"), pk=pk))


def _page(request: Request, member: Membership, report: Report) -> HttpResponse:
    view = name if (name := request.GET.get("view")) in VIEWS else "overview"
    results = partial(_results, request, member, view=view)
    if "plot" in request.GET:
        return _plot(request, report.read(results).get("plots", {}) if report.data else {})
    report.refresh()
    outputs = DOWNLOADS | ({score_sheet.NAME: MEANS_ONLY} if report.means_only else {})
    context = {"project": member.project, "report": report, "view": view, "outputs": outputs}
    context |= {
        "split": report.options.get("split", ""),
        "splits": {} if report.name else splits.offered(member.project),
    }
    context["views"] = {key: title for key, (title, _) in VIEWS.items()}
    if view == "leaderboard" and not report.name and member.role in access.CURATORS:
        context["uploads"] = member.project.output_uploads.select_related("job")[:20]
        songs = song_widget(member.project, "As the files are named", {"id": "output-song"})
        context["song_choice"] = songs.render("song", "")
    if report.data is not None:
        context |= report.read(results)
    return render(request, "agreement/agreement.html", context)


def _plot(request: Request, plots: dict[str, charts.Plot]) -> HttpResponse:
    """One of a page's plots. Each is a request of its own, so that the page never waits for matplotlib."""
    from analysis.printing import CONTENT_TYPES
    from analysis.study.rendering import figures

    if (plot := plots.get(request.GET.get("plot", ""))) is None:
        raise Http404
    if (kind := request.GET.get("format", "")) in CONTENT_TYPES:
        saved_as = content_disposition_header(True, f"{file_stem(plot.name)}.{kind}")
        return HttpResponse(figures.render(plot, kind), CONTENT_TYPES[kind], headers={"Content-Disposition": saved_as})
    ink = figures.PALE_INK if "dark" in request.GET else figures.INK
    return HttpResponse(figures.svg(plot, ink), "image/svg+xml", headers={"Cache-Control": "private, no-cache"})


def _plot_address(request: Request, number: str) -> str:
    query = request.GET.copy()
    query["plot"] = number
    return f"{request.path}?{query.urlencode()}"


def _results(request: Request, member: Membership, result: StudyReport, view: str) -> dict[str, Any]:
    parts = _parts(result, view)
    levels = list(dict.fromkeys(level for _, own in parts for level in own))
    context = {"result": result, "subtitle": subtitle(result), "levels": levels}
    if not levels:
        return context
    level = name if (name := request.GET.get("level", "")) in levels else levels[0]
    offered = tables.every_column if view in ("groups", "leaderboard") else tables.level_columns
    having = [scores for scores, own in parts if level in own]
    columns = {column.metric: column for scores in having for column in offered(scores, level)}
    column = columns.get(request.GET.get("measure", ""), leading(having[0], level))
    choices = Choices(request, member, level, column)
    shown = VIEWS[view][1](result, choices)
    plots = [plot for block in shown if isinstance(block, charts.Charts) for plot in block.plots]
    context["plots"] = {str(number): plot for number, plot in enumerate(plots)}
    blocks = markup_of(shown, lambda plot: _plot_address(request, str(plots.index(plot))))
    measures = dict(zip(columns, tables.titles(columns.values(), tables.protocol_of(result)), strict=True))
    return (
        context | choices.context | {"level": level, "measure": column.metric, "measures": measures, "blocks": blocks}
    )


def _parts(result: StudyReport, view: str) -> list[tuple[Mapping[str, Any], list[str]]]:
    """The scores that `view` shows, of the annotators or of each leaderboard, each with its levels."""
    people = [(result, list(result["levels"]))] * (view not in ("leaderboard", "outputs"))
    boards = result["leaderboards"] if view in ("leaderboard", "outputs", "groups") else []
    return [*people, *((board["humans"], scored_levels(board)) for board in boards)]


def _boards(result: StudyReport, choices: Choices) -> list[Leaderboard]:
    """Those that have the chosen level and measure."""
    boards = result["leaderboards"]
    return [board for board in boards if choices.level in scored_levels(board) and choices.column.of(board["humans"])]


def _shown_names(choices: Choices, pseudonyms: list[str]) -> tables.Names:
    return access.display_names(choices.member, choices.member.project.memberships.filter(pseudonym__in=pseudonyms))


def _overview(result: StudyReport, choices: Choices) -> list[Block]:
    level, full = choices.level, "all" in choices.request.GET
    choices.context["headline"] = [
        (column.describe(tables.protocol_of(result)).title, tables.estimate(column.of(result)))
        for column in tables.level_columns(result, level)
    ]
    return [
        charts.distributions(result, level),
        tables.summary(result, level, full=full),
        tables.summary(result, ""),
        *tables.confusions(result),
    ]


def _songs(result: StudyReport, choices: Choices) -> list[Block]:
    choices.context["page"] = page = page_of(choices.request, result["per_song"])
    return [tables.hardest(result, choices.level, page)]


def _annotators(result: StudyReport, choices: Choices) -> list[Block]:
    choices.context["page"] = page = page_of(choices.request, result["annotators"])
    listed = [*result["matrix"]["annotators"], *(person["name"] for person in page)]
    names = _shown_names(choices, listed)
    return [tables.matrix(result, choices.column, names), tables.habits(choices.level, page, names)]


def _groups(result: StudyReport, choices: Choices) -> list[Block]:
    level, column, protocol = choices.level, choices.column, tables.protocol_of(result)
    if not (known := breakdown_names(result)):
        return []
    parts: list[Mapping[str, Any]] = [*result["leaderboards"], result]
    sizes = {name: len(groups) for part in parts for name, groups in part.get("breakdowns", {}).items()}
    usual = "genre" if "genre" in known else min(known, key=lambda name: (sizes[name] < 2, sizes[name]))
    by = name if (name := choices.request.GET.get("by", "")) in known else usual
    choices.context |= {"by": by, "columns": known}
    blocks: list[Block] = []
    if level in result["levels"]:
        columns = (
            tables.with_chosen(result, level, column) if column.of(result) else tables.level_columns(result, level)
        )
        blocks += [charts.groups(result, column, by), tables.breakdown(result, level, by, columns)]
    for board in _boards(result, choices):
        blocks.append(
            algorithm_tables.by_group(board, by, tables.with_chosen(board["humans"], level, column), protocol)
        )
    return blocks


def _leaderboard(result: StudyReport, choices: Choices) -> list[Block]:
    protocol, blocks = tables.protocol_of(result), list[Block]()
    for board in _boards(result, choices):
        blocks += [
            charts.standings(board, choices.column, protocol),
            tables.leaderboard(board, choices.level, choices.column, protocol),
            tables.tests(board, choices.column, protocol),
            algorithm_tables.best_annotator(board, choices.level, choices.column, protocol),
            tables.board_variants(board),
        ]
    return blocks + [tables.never_scored(board) for board in result["leaderboards"] if not board["songs"]]


def _outputs(result: StudyReport, choices: Choices) -> list[Block]:
    protocol, boards, column = tables.protocol_of(result), _boards(result, choices), choices.column
    listed = {one["name"] for board in boards for entry in board["entries"] for one in entry.get("annotators", ())}
    names = _shown_names(choices, sorted(listed))
    orders = [algorithm_tables.hardest_first(board, column) for board in boards]
    choices.context["page"] = page = page_of(choices.request, range(sum(map(len, orders))))
    blocks: list[Block] = [algorithm_tables.by_annotator(one, choices.level, column, protocol, names) for one in boards]
    before = 0
    for board, order in zip(boards, orders, strict=True):
        places = [order[row - before] for row in page if 0 <= row - before < len(order)]
        blocks.append(algorithm_tables.by_song(result, board, column, places))
        before += len(order)
    return blocks


VIEWS: dict[str, tuple[str, Callable[[StudyReport, Choices], list[Block]]]] = {
    "overview": ("Overview", _overview),
    "songs": ("Songs", _songs),
    "annotators": ("Annotators", _annotators),
    "groups": ("Breakdown", _groups),
    "leaderboard": ("Leaderboard", _leaderboard),
    "outputs": ("Algorithms in detail", _outputs),
}
