"""Review, consensus, releases and the trash."""

from django.urls import URLPattern

pages: list[URLPattern] = []
api: list[URLPattern] = []
