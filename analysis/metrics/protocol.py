"""The choices that a score depends on, besides the two readings."""

from __future__ import annotations

from dataclasses import dataclass

from analysis.errors import InputError

STANDARD_TOLERANCES = (0.5, 3.0)
MAX_TOLERANCES = 8

#: Rises whenever a scoring rule changes, so that stored scores are not mixed with new ones.
RULES = 2


@dataclass(frozen=True, slots=True)
class Protocol:
    """Times are seconds. The standard tolerances are always scored; `tolerances` may add others."""

    tolerances: tuple[float, ...] = STANDARD_TOLERANCES
    merge_primes: bool = False
    frame: float = 0.1
    window: float = 15.0

    def __post_init__(self) -> None:
        tolerances = {round(float(tolerance), 3) for tolerance in (*self.tolerances, *STANDARD_TOLERANCES)}
        if len(tolerances) > MAX_TOLERANCES or not all(0 <= tolerance <= 60 for tolerance in tolerances):
            raise InputError(f"give at most {MAX_TOLERANCES} tolerances, each between 0 and 60 seconds")
        if not 0.01 <= self.frame <= 5:
            raise InputError("the frame length must be between 0.01 and 5 seconds")
        if not self.frame <= self.window <= 86_400:
            raise InputError("the T-measures' window must be between one frame and one day")
        object.__setattr__(self, "tolerances", tuple(sorted(tolerances)))

    @property
    def key(self) -> str:
        """A short text that two protocols share only if they give the same scores."""
        tolerances = ",".join(f"{tolerance:g}" for tolerance in self.tolerances)
        return f"{RULES}|{tolerances}|{self.merge_primes:d}|{self.frame:g}|{self.window:g}"


DEFAULT = Protocol()
