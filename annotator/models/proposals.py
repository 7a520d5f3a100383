"""Which of a song's algorithm readings an annotator is offered."""

from django.db.models import Case, When

from analysis.methods import DEFAULT_METHOD
from annotator.models.annotations import Annotation, Kind
from annotator.models.songs import Song


def proposal_of(song: Song) -> Annotation | None:
    """The default method's, or else the oldest. One made from a person's boundaries would give their work away."""
    readings = Annotation.objects.counted().filter(song=song, kind=Kind.ALGORITHM)
    own = readings.exclude(provenance__has_key="boundaries_of")
    return own.order_by(Case(When(name=DEFAULT_METHOD, then=0), default=1), "pk").first()
