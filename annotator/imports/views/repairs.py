"""Check and repair: lint findings, and bulk repairs with a preview and an undo."""

from collections import Counter
from collections.abc import Collection
from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis.errors import InputError
from analysis.lint import CHECKS
from analysis.lint.repairs import REPAIRS, differences, parse_mapping
from analysis.structure import Structure
from annotator import access
from annotator.annotations.models import Annotation, Kind
from annotator.annotations.showing import has_agreed
from annotator.imports.models.findings import findings_of, quoted
from annotator.imports.models.repairs import PREVIEWED, Preview, Repair, previewed
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Membership
from annotator.songs.choices import LongSelect, song_widget
from annotator.web.paging import total
from annotator.web.views import Request, page_of

EXAMPLES = 6
#: What the page says while it waits, by the kind of job.
_WAITING: dict[str, str] = {
    JobKind.CHECK_HEALTH: "Checking the annotations",
    JobKind.APPLY_REPAIR: "Repairing",
    JobKind.UNDO_REPAIR: "Undoing the repair",
}


def _annotators(member: Membership) -> list[tuple[str, str]]:
    """(name, text) for everyone with work in the project: as its pages name them, and as its files do."""
    work = Annotation.objects.filter(song__project=member.project, head__isnull=False).exclude(kind=Kind.ALGORITHM)
    names = work.names()
    shown = access.display_names(member, member.project.memberships.all())
    choices = [(name, name if shown.get(name, name) == name else f"{shown[name]} ({name})") for name in names]
    return sorted(choices, key=lambda choice: choice[1].casefold())


class RepairForm(forms.Form):
    kind = forms.ChoiceField(choices=[(name, name) for name in REPAIRS], widget=forms.HiddenInput)
    mapping = forms.CharField(
        label="Labels",
        widget=forms.Textarea({"rows": 6, "placeholder": "refrain = chorus\nVerse = verse", "spellcheck": "false"}),
        help_text="One a line, as “old = new”. A line with no new label changes nothing.",
    )
    level = forms.CharField(required=False, widget=forms.Select)
    seconds = forms.FloatField(help_text="Negative for earlier. Whatever would lie before 0:00 is cut off.")
    song = forms.CharField(required=False, strip=False)
    annotator = forms.ChoiceField(required=False, widget=LongSelect)
    beats = forms.BooleanField(label="Move the songs’ own beats and imported chords too", required=False)

    def __init__(self, member: Membership, kind: str, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        self.project = project = member.project
        self.fields["song"].widget = song_widget(project, "Every song")
        self.fields["annotator"].choices = [("", "Everyone"), *_annotators(member)]  # type: ignore[attr-defined]
        levels = dict.fromkeys([*project.levels, (data or self.initial).get("level", "")])
        self.fields["level"].widget.choices = [("", "Every level"), *((name, name) for name in levels if name)]
        if allowed := project.vocabulary.get((data or self.initial).get("level", "")):
            self.fields["mapping"].help_text += f" The vocabulary is: {', '.join(allowed[:60])}."
        if kind == "rename":
            self.fields["mapping"].label = "Levels"
            self.fields["mapping"].widget.attrs["placeholder"] = f"sections = {project.levels[0]}"
            self.fields[
                "mapping"
            ].help_text = f"One a line, as “old = new”. The scheme has {', '.join(project.levels)}."
        for name in {"mapping", "level", "seconds"} - set(REPAIRS[kind].arguments):
            del self.fields[name]
        if kind != "shift":
            del self.fields["beats"]

    def clean_song(self) -> Any:
        name = self.cleaned_data["song"]
        song = self.project.songs.filter(name=name).first()
        if name and song is None:
            raise forms.ValidationError("No song has this name.")
        return song

    def clean(self) -> None:
        if not self.errors:
            fields = dict(self.cleaned_data)
            try:
                fields["mapping"] = parse_mapping(fields.get("mapping", ""))
                self.repair = Repair.proposed(self.project, **fields)
            except InputError as error:
                raise forms.ValidationError(str(error)[:1].upper() + str(error)[1:]) from error


def findings(request: Request, slug: str) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS)
    repairs = project.repairs.select_related("job", "song", "created_by").annotate(
        count=Count("changes__annotation", distinct=True)
    )
    context: dict[str, Any] = {"project": project, "repairs": repairs.order_by("-id")[:50], "remedies": REPAIRS}
    state = project.jobs.unfinished().filter(kind__in=Repair.JOBS).first() or findings_of(project)
    if isinstance(state, Job):
        return render(request, "imports/findings.html", context | {"job": state, "waiting": _WAITING[state.kind]})
    counts = Counter(state.counts)
    shown = check if (check := request.GET.get("check", "")) in CHECKS else next((c for c in CHECKS if counts[c]), "")
    page = page_of(request, state.rows.filter(kind=shown).values_list("data", flat=True))
    work = quoted(page)
    hidden = _held_back(request, work.values(), asked="show" in request.GET)
    context |= {
        "findings": state,
        "checks": [(name, check, counts[name]) for name, check in CHECKS.items()],
        "shown": shown,
        "check": CHECKS.get(shown),
        "page": page,
        "rows": [(one, work.get((one.get("song_id"), one["annotator"])) in hidden) for one in page],
        "hidden": bool(hidden),
        "suggestions": state.suggestions.get(shown, {}),
    }
    return render(request, "imports/findings.html", context)


def repair(request: Request, slug: str) -> HttpResponse:
    """Posting the form previews the repair; posting it with `apply` makes it."""
    member = access.membership(request.user, slug, access.CURATORS)
    project = member.project
    values = request.POST if request.method == "POST" else request.GET
    kind = values["kind"] if values.get("kind") in REPAIRS else "nest"
    initial = values.dict() | {"kind": kind}
    asked = request.method == "POST"
    # Nesting takes no arguments, so a small project gets its preview without asking.
    small = not project.songs.order_by()[PREVIEWED:].exists()
    bound = (kind == "nest" and (asked or small)) or (asked and "suggested" not in values)
    form = RepairForm(member, kind, initial if bound else None, initial=initial)
    context = {"project": project, "form": form, "kind": kind, "remedies": REPAIRS}
    if form.is_valid() and "apply" in request.POST:
        form.repair.start(by=request.user)
        form.repair.run_if_small()
        return redirect("findings", slug)
    if form.is_valid():
        preview = form.repair.preview(examples=EXAMPLES)
        covered = None if preview.whole else total(form.repair.targets())
        context |= {"repair": form.repair, "preview": preview, "covered": covered} | _shown(request, preview)
    return render(request, "imports/repair.html", context)


@require_POST
def undo(request: Request, slug: str, pk: int) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS)
    done = get_object_or_404(project.repairs, pk=pk)
    done.undo(by=request.user)
    done.run_if_small()
    return redirect("findings", slug)


def _held_back(request: Request, annotations: Collection[Annotation], *, asked: bool) -> set[Annotation]:
    """Those that would be the curator's first sight of a song, unless they `asked`. The rest are recorded as shown."""
    others = [one for one in annotations if one.author_id != request.user.pk]
    new = access.unseen(request.user, () if asked or has_agreed(request) else {one.song_id for one in others})
    songs = set(new.values_list("pk", flat=True))
    access.expose(request.user, [one for one in others if one.song_id not in songs])
    return {one for one in others if one.song_id in songs}


def _shown(request: Request, preview: Preview) -> dict[str, Any]:
    if _held_back(request, [annotation for annotation, _ in preview.examples], asked="show" in request.POST):
        return {"unseen": True}
    return {"examples": _examples(preview)}


def _examples(preview: Preview) -> list[dict[str, Any]]:
    def example(annotation: Annotation, after: Structure) -> dict[str, Any]:
        before = previewed(annotation)
        sides = [{"name": "Now", "structure": before.to_dict()}, {"name": "Repaired", "structure": after.to_dict()}]
        markers = [{"time": time, "text": text, "kind": "added"} for time, text in differences(before, after)[:40]]
        return {"annotation": annotation, "timeline": {"readings": sides, "markers": markers}}

    return [example(annotation, after) for annotation, after in preview.examples]
