"""Training a project's model."""

from __future__ import annotations

from typing import TYPE_CHECKING

from django.db.models import F

from analysis.errors import InputError
from analysis.readings import VERSION_OF
from analysis.study.training_scores import is_better
from annotator.annotations.models import STUDIED, Revision
from annotator.curation.models.consensus import Consensus, voters
from annotator.jobs.models import Job
from annotator.learning.models import ProjectModel, approved_work
from annotator.songs.models import Song
from annotator.songs.preparation import features_with_voice

if TYPE_CHECKING:
    from analysis.study.training import TrainingSong

#: The share of the job that is spent listening to the songs.
_LISTENING = 0.3


def train_model(job: Job) -> None:
    from analysis.study.training import MOST_ANNOTATIONS, Trainer, spread

    model = ProjectModel.objects.select_related("project").get(job=job)
    work = spread(sorted(approved_work(model.project).items()))
    songs, sources, votes = [], [], []
    for done, (pk, ids) in enumerate(work):
        job.report(_LISTENING * done / len(work))
        if (song := Song.objects.select_related("audio").filter(pk=pk).first()) is None:
            continue
        revisions = list(Revision.objects.filter(pk__in=ids).order_by("pk")[:MOST_ANNOTATIONS])
        try:
            songs.append(_training_song(song, revisions))
            sources += revisions
            votes += _votes_in(revisions)
        except InputError as error:
            model.left_out.append(f"{song}: {error}")
        except FileNotFoundError:
            model.left_out.append(f"{song}: its stored features are missing")
    trainer = Trainer(songs, model.project.scheme)
    trained = trainer.validated(model.name, lambda share: job.report(_LISTENING + (1 - _LISTENING) * share))
    with job.finishing():
        model.keep(trained, sources, votes, better=is_better(trained.scores or {}))


def _votes_in(revisions: list[Revision]) -> list[Revision]:
    """People's work that went into any consensus among `revisions`, and that still stands.

    A consensus names the inputs of its latest revision only. For an earlier one, all work that is older counts.
    """
    found: list[Revision] = []
    for revision in revisions:
        if consensus := Consensus.objects.filter(pk=revision.annotation_id).first():
            work = Revision.objects.filter(annotation__in=voters().filter(song=consensus.song_id)).defer("data")
            if revision.pk == consensus.submitted_id:
                for name, number in consensus.inputs.items():
                    found += work.filter(annotation__name=name, number=number)
            else:
                found += work.filter(annotation__submitted=F("pk"), annotation__created_at__lt=revision.made_at)
    return found


def _training_song(song: Song, revisions: list[Revision]) -> TrainingSong:
    """Its sources are named by their ids, so that the model's file holds nobody's pseudonym."""
    from analysis.study.training import TrainingSong

    if song.audio is None or not song.audio.ready:
        raise InputError("its audio is not ready")
    blind = voters().filter(song=song).with_independent().exclude(provenance__has_key=VERSION_OF)
    peers = Revision.objects.filter(pk__in=blind.values(studied=STUDIED)).order_by("pk")
    sources = [(each.structure, {"annotation": each.annotation_id, "revision": each.number}) for each in revisions]
    return TrainingSong.of(song.name, features_with_voice(song.audio), sources, (peer.structure for peer in peers))
