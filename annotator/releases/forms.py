"""The form for a new release."""

from __future__ import annotations

import re
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.html import format_html

from analysis.release import LICENCES, SHARES
from analysis.structure import MAX_NOTE
from annotator.projects.models import Project
from annotator.releases.fields import Field
from annotator.releases.models import MAX_AUTHORS, MAX_VERSION, default_split_field, last_fields
from annotator.releases.planning import Selection
from annotator.releases.surveys import Survey
from annotator.songs.names import MAX_TEXT
from annotator.web.forms import IdsField


def _described(field: Field) -> str:
    more = field.values - len(field.examples)
    values = " · ".join(field.examples) + (f" · and {more:,} more" if more else "")
    return format_html('<span>{} <span class="muted">{}</span></span>', field.title, values)


class ReleaseForm(forms.Form):
    version = forms.CharField(max_length=MAX_VERSION, help_text="Such as 1.0. It can be used only once.")
    authors = forms.CharField(
        widget=forms.Textarea(attrs={"rows": 3}),
        max_length=MAX_NOTE,
        help_text="One a line: “Family name, Given name”, or an organisation, in {braces} if in doubt.",
    )
    licence = forms.CharField(
        max_length=MAX_TEXT,
        widget=forms.TextInput(attrs={"list": "licences"}),
        help_text="For the annotations. Choose an SPDX identifier, or type your own terms.",
    )
    notes = forms.CharField(
        required=False,
        max_length=MAX_NOTE,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="For the datasheet: how the data was collected, whose work it builds on, known limits.",
    )
    url = forms.URLField(label="Address or DOI link", required=False, assume_scheme="https", max_length=MAX_TEXT)
    selection = forms.ChoiceField(
        label="Annotations",
        choices=Selection,
        widget=forms.RadioSelect,
        help_text="The ground truth is always included.",
    )
    approved_as_truth = forms.BooleanField(
        label="Where a song has no ground truth, use its only approved annotation", required=False
    )
    proposals = forms.BooleanField(label="Include algorithms’ proposals", required=False)
    released = forms.MultipleChoiceField(
        label="Further fields",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Only those that you tick are released. Imported columns and notes can name people, so look first.",
    )
    split_field = forms.ChoiceField(label="Splits", required=False)
    shares = forms.CharField(
        label="Train, validation and test",
        help_text="In per cent. An artist or a work stays on one side. Other shares than last time draw new splits.",
    )
    reshuffle = forms.BooleanField(label="Draw new splits instead of keeping the last release’s", required=False)
    with_audio = forms.BooleanField(label="Include the audio (only if you may share it)", required=False)
    songs = IdsField(required=False)

    licences = LICENCES

    def __init__(self, project: Project, survey: Survey, data: Any = None, **initial: Any) -> None:
        super().__init__(data, initial=self.suggested(project, survey) | initial)
        supplied = [(name, f"As the field “{name}” gives them") for name in survey.split_fields]
        self._offer("released", [(field.key, _described(field)) for field in survey.fields])
        self._offer("split_field", supplied and [*supplied, ("", "Drawn by the shares below")])

    def _offer(self, name: str, choices: list[tuple[str, Any]]) -> None:
        if choices:
            self.fields[name].choices = choices  # type: ignore[attr-defined]
        else:
            del self.fields[name]

    def clean(self) -> dict[str, Any]:
        """As the arguments of `Release.freeze`."""
        self.cleaned_data["fields"] = self.cleaned_data.pop("released", [])
        return self.cleaned_data

    @staticmethod
    def suggested(project: Project, survey: Survey) -> dict[str, Any]:
        """The last release's authors and terms, and the next version."""
        initial: dict[str, Any] = {"version": "1.0", "selection": Selection.SUBMITTED}
        shares = SHARES
        if last := project.releases.exclude(sha256="").values_list("about", flat=True).first():
            version, shares = re.sub(r"\d+(?=\D*$)", lambda n: str(int(n[0]) + 1), last["version"]), last["shares"]
            initial |= {"version": version, "authors": "\n".join(last["authors"]), "licence": last["licence"]}
        initial |= {"split_field": default_split_field(project, survey.split_fields), "approved_as_truth": True}
        return initial | {"released": last_fields(project), "shares": "/".join(f"{share:g}" for share in shares)}

    def clean_authors(self) -> list[str]:
        authors = list(filter(None, map(str.strip, re.split(r"[\n;]", self.cleaned_data["authors"]))))
        if not 0 < len(authors) <= MAX_AUTHORS:
            raise ValidationError(f"Give 1 to {MAX_AUTHORS} authors.")
        return authors

    def clean_shares(self) -> list[float]:
        text = self.cleaned_data["shares"]
        shares = re.findall(r"\d{1,3}(?:\.\d+)?", text)
        if len(shares) != 3 or not any(map(float, shares)):
            raise ValidationError("Give three numbers, such as 80/10/10.")
        return list(map(float, shares))
