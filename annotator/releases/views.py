"""Releases: the list, freezing one, importing one, and the errata between two."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis.errors import InputError
from annotator import access
from annotator.accounts.models import User
from annotator.curation.views import song_list
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.releases.forms import ReleaseForm
from annotator.releases.models import Release
from annotator.releases.surveys import Survey
from annotator.web.views import Request, page_of, posted


def releases(request: Request, slug: str) -> HttpResponse:
    project = access.project(request.user, slug, access.READERS)
    page = page_of(request, project.releases.select_related("job").defer("plan", "pseudonyms"))
    context = {"project": project, "page": page, "importable": not project.songs.exists()}
    return render(request, "releases/releases.html", context)


def new_release(request: Request, slug: str) -> HttpResponse:
    project = access.project(request.user, slug, access.CURATORS)
    survey = _survey_for_post(project) if request.method == "POST" else Survey.of(project)
    if isinstance(survey, Job):
        return render(request, "releases/release_new.html", {"project": project, "job": survey})
    form = ReleaseForm(project, survey, posted(request))
    if form.is_valid():
        try:
            return redirect(Release.freeze(project, by=request.user, **form.cleaned_data))
        except InputError as error:
            form.add_error(None, str(error)[:1].upper() + str(error)[1:])
    chosen = len(form.cleaned_data.get("songs") or ()) if form.is_bound else 0
    return _form_page(request, survey, form, chosen)


def _survey_for_post(project: Project) -> Survey:
    """A page that waits for the job would lose what was sent, so without a stored survey the request takes one."""
    return Survey.take(project) if isinstance(survey := Survey.of(project), Job) else survey


def _form_page(request: Request, survey: Survey, form: ReleaseForm, chosen: int) -> HttpResponse:
    context = {"project": survey.project, "survey": survey, "form": form, "chosen": chosen}
    return render(request, "releases/release_new.html", context)


@require_POST
def import_release(request: Request, slug: str) -> HttpResponse:
    project = access.project(request.user, slug, access.OWNERS)
    if "file" not in request.FILES:
        raise InputError("choose a release's zip file")
    return redirect(Release.receive(project, request.FILES.getlist("file")[0], by=request.user))


def require_owner(user: User, project: Project) -> None:
    """For a release that comes in among other files, where curators may import."""
    if access.membership(user, project).role not in access.OWNERS:
        raise PermissionDenied("Only an owner can import a release: it replaces the name, guidelines and levels.")


@require_POST
def confirm_import(request: Request, slug: str, pk: int) -> HttpResponse:
    found = get_object_or_404(access.project(request.user, slug, access.OWNERS).releases, pk=pk)
    if "discard" in request.POST:
        found.discard()
        return redirect("releases", slug)
    found.confirm(by=request.user)
    return redirect(found)


def release(request: Request, slug: str, pk: int) -> HttpResponse:
    project = access.project(request.user, slug, access.READERS)
    shown = get_object_or_404(project.releases.defer("plan"), pk=pk)
    others = list(project.releases.exclude(pk=pk).exclude(sha256="").filter(withdrawn=False).only("version", "project"))
    since = next((one for one in others if one.version == request.GET.get("since")), None)
    context = {"project": project, "release": shown, "others": others, "since": since}
    if since:
        access.expose_songs(request.user, since.shown() | shown.shown())
        context["page"] = page_of(request, shown.errata(since), size=200)
    return render(request, "releases/release.html", context)


@require_POST
def withdraw(request: Request, slug: str, pk: int) -> HttpResponse:
    found = get_object_or_404(access.project(request.user, slug, access.OWNERS).releases, pk=pk)
    found.withdraw(by=request.user)
    messages.success(request, f"The release {found} is withdrawn, and its archive deleted.")
    return redirect("releases", slug)


@require_POST
def bulk_action(request: Request, slug: str) -> HttpResponse:
    """The song list's bulk actions, and one more: releasing the chosen songs."""
    if request.POST.get("action") != "release":
        return song_list.bulk_action(request, slug)
    project, songs, _ = song_list.bulk_choice(request, slug)
    if not (ids := list(songs.values_list("pk", flat=True))):
        raise InputError("no song is selected")
    survey = _survey_for_post(project)
    return _form_page(request, survey, ReleaseForm(project, survey, songs=ids), len(ids))
