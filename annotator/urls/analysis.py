"""Runs and the analysis of a song."""

from django.urls import URLPattern

pages: list[URLPattern] = []
api: list[URLPattern] = []
