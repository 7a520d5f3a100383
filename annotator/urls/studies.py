"""Agreement, leaderboards and reports."""

from django.urls import URLPattern

pages: list[URLPattern] = []
api: list[URLPattern] = []
