"""Citable releases of a dataset: the record, its splits, its archive, and the errata between two."""

from analysis.release.archive import Archive, is_release, write, zipped
from analysis.release.errata import Erratum, errata, errata_of_lines
from analysis.release.record import LICENCES, SHARES, SPLITS, About, Release, ReleaseEntry

__all__ = [
    "LICENCES",
    "SHARES",
    "SPLITS",
    "About",
    "Archive",
    "Erratum",
    "Release",
    "ReleaseEntry",
    "errata",
    "errata_of_lines",
    "is_release",
    "write",
    "zipped",
]
