"""Import, export and health."""

from django.urls import URLPattern

pages: list[URLPattern] = []
api: list[URLPattern] = []
