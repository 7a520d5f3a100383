"""The forms for accounts, projects and songs."""

from __future__ import annotations

from typing import Any

from django import forms
from django.contrib.auth.forms import UserCreationForm, UsernameField
from django.core.exceptions import ValidationError
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest

from annotator.models import Project, Role, Song, User
from annotator.models.projects import for_levels
from annotator.models.songs import validate_metadata


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def attempted_username(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """The name that login throttling counts. Logins ignore case, so the count must too."""
    return str((credentials or request.POST).get("username") or "").strip().lower()[:150].replace("\0", "")


class SignUpForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username", "email"]
        field_classes = {"username": UsernameField}
        labels = {"email": "E-mail (optional)"}
        help_texts = {"username": "Letters, digits and @ . + - _", "email": "Used only to reset your password."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["password1"].help_text = "At least 8 characters, and not a common one."
        self.fields["password2"].help_text = ""


class EmailForm(forms.ModelForm):
    class Meta:
        model = User
        fields = ["email"]
        labels = {"email": "E-mail"}
        help_texts = {"email": "Used only to reset your password."}


def _split(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.replace(";", ",").split(",")))))


class ListField(forms.CharField):
    """A list, typed with commas."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return value if isinstance(value, list) else _split(value or "")


class PairsField(forms.CharField):
    """A dictionary, typed as one `name: value` a line."""

    widget = forms.Textarea(attrs={"rows": 4})

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "\n".join(f"{name}: {', '.join(v) if isinstance(v, list) else v}" for name, v in value.items())

    def to_python(self, value: Any) -> Any:
        if isinstance(value, dict):
            return value
        pairs = {}
        for line in filter(str.strip, (value or "").splitlines()):
            name, colon, rest = line.partition(":")
            if not colon:
                raise ValidationError(f"The line “{line[:40]}” needs a name and a colon first.")
            if name.strip() in pairs:
                raise ValidationError(f"“{name.strip()}” is given twice.")
            pairs[name.strip()] = rest.strip()
        return pairs


def _keep_unedited(form: forms.ModelForm, *names: str) -> None:
    """Values from a file or the API can hold the marks at which typed text is split, so it is read only if edited."""
    for name in names:
        stored = form.initial[name]
        if form.is_bound and form.data.get(name, "").split() == form.fields[name].prepare_value(stored).split():
            form.data = {**dict(form.data.items()), name: stored}


class NewProjectForm(forms.ModelForm):
    class Meta:
        model = Project
        fields = ["name", "description"]
        widgets = {"description": forms.Textarea(attrs={"rows": 2})}


class ProjectForm(forms.ModelForm):
    levels = ListField(help_text="Coarsest first, with commas. “functions” runs parallel to the first level.")
    vocabulary = PairsField(
        required=False,
        help_text="One level a line, such as “functions: intro, verse, chorus”. Other levels take any label.",
    )

    class Meta:
        model = Project
        fields = [
            "name",
            "description",
            "guidelines",
            "levels",
            "vocabulary",
            "require_nesting",
            "require_labels",
            "show_proposals",
            "show_peers",
        ]
        widgets = {"description": forms.Textarea(attrs={"rows": 2}), "guidelines": forms.Textarea(attrs={"rows": 8})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _keep_unedited(self, "levels", "vocabulary")

    def clean_vocabulary(self) -> dict[str, list[str]]:
        given = self.cleaned_data["vocabulary"].items()
        vocabulary = {name: labels if isinstance(labels, list) else _split(labels) for name, labels in given}
        return for_levels(vocabulary, self.cleaned_data.get("levels", list(vocabulary)))


class InvitationForm(forms.Form):
    role = forms.ChoiceField(choices=Role, initial=Role.ANNOTATOR)
    max_uses = forms.IntegerField(label="People", initial=1, min_value=1, max_value=10_000)
    days = forms.IntegerField(label="Days valid", initial=14, min_value=1, max_value=365)


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Role)


class SongForm(forms.ModelForm):
    metadata = PairsField(
        required=False, validators=[validate_metadata], help_text="One a line, such as “genre: jazz”."
    )

    class Meta:
        model = Song
        fields = ["title", "artist", "stated_duration", "metadata"]
        labels = {"stated_duration": "Length in seconds"}
        help_texts = {"stated_duration": "Used while the song has no audio."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["metadata"] = self.instance.shown_metadata
        _keep_unedited(self, "metadata")
