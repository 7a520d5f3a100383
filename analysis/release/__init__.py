"""Citable releases of a dataset: the record, its splits, its archive, and the errata between two."""

from analysis.release.archive import Archive, is_release, write, zipped
from analysis.release.errata import Erratum, errata
from analysis.release.record import LICENCES, SHARES, SPLITS, About, Entry, Release

__all__ = [
    "LICENCES",
    "SHARES",
    "SPLITS",
    "About",
    "Archive",
    "Entry",
    "Erratum",
    "Release",
    "errata",
    "is_release",
    "write",
    "zipped",
]
