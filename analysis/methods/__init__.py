"""Segmentation methods. Importing this package loads none of them.

Each is a module with `segment(features, settings) -> Structure`. One that can label segments which it did not cut
itself also has `group(features, times, settings)`, giving an integer for each segment.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from analysis.methods.catalogue import DEFAULT_METHOD, METHODS, Method, method_named
from analysis.methods.parameters import Parameter

if TYPE_CHECKING:
    from analysis.audio.features import Features
    from analysis.readings import Reading
    from analysis.structure import Level

__all__ = ["DEFAULT_METHOD", "METHODS", "Method", "Parameter", "method_named", "run"]


def run(name: str, features: Features, *, boundaries: Level | str | None = None, **parameters: Any) -> Reading:
    """Run a method. The reading's provenance holds all that is needed to repeat it exactly.

    With `boundaries`, a level or the name of another method, this method only groups the segments.
    """
    from analysis.methods.running import reading_of

    method = method_named(name)
    return reading_of(method, features, method.clean(parameters), boundaries)
