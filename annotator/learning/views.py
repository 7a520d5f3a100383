"""The page of a project's models."""

from __future__ import annotations

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from analysis.errors import InputError
from analysis.study.training_scores import ENGINE_CHANGED, FEWEST_SONGS, engine_has_changed, titled
from annotator import access
from annotator.annotations import proposers
from annotator.learning.models import ProjectModel, songs_to_learn_from
from annotator.projects.models import Activity
from annotator.web.paging import total
from annotator.web.views import Request, page_of


def models(request: Request, slug: str) -> HttpResponse:
    member = access.membership(request.user, slug, access.CURATORS)
    project = member.project
    if request.method == "POST":
        ProjectModel.start(project, by=request.user)
        return redirect("models", slug)
    page = page_of(request, access.models(request.user).filter(project=project).listed())
    context = {
        "project": project,
        "page": page,
        "models": [(model, _shown(model.scores) if model.scores else None) for model in page],
        "training": any(model.job and not model.job.finished for model in page),
        "songs": total(songs_to_learn_from(project)),
        "fewest": FEWEST_SONGS,
        "owner": member.role in access.OWNERS,
    }
    return render(request, "learning/models.html", context)


def _shown(scores: dict[str, Any]) -> dict[str, Any]:
    """The scores as the page has them. The curve's bars are percentages."""
    default = 100 * (scores["overall"]["default"] or 0)
    curve = [point | {"bar": round(100 * (point["score"] or 0))} for point in scores["curve"]]
    note = ENGINE_CHANGED if engine_has_changed(scores) else ""
    return scores | {"measures": titled(scores), "curve": curve, "default_bar": round(default), "note": note}


@require_POST
@transaction.atomic
def propose(request: Request, pk: int) -> HttpResponse:
    model = get_object_or_404(access.models(request.user), pk=pk)
    project = access.membership(request.user, model.project, access.OWNERS).project
    if model.run_id is None:
        raise InputError(f"{model.name} is no better than the default engine, so it is not offered as a proposer")
    before = project.proposer
    project.proposer = model.name
    project.save(update_fields=["proposer"])
    proposers.follow(project, before)
    Activity.record(project, request.user, f"made {model.name} the proposer")
    messages.success(request, f"Proposals now come from {model.name}.")
    return redirect("models", project.slug)


@require_POST
def delete(request: Request, pk: int) -> HttpResponse:
    model = get_object_or_404(access.models(request.user), pk=pk)
    model.discard(by=request.user)
    messages.success(request, f"Deleted {model.name}.")
    return redirect("models", model.project.slug)
