"""Our methods beside MSAF, on the same audio files and by the same scoring code.

    SONGFORM_MSAF_PYTHON=PATH python -m benchmarks.peers [SET...] [--peer-only]

MSAF's results are kept in the folder SONGFORM_MSAF_RESULTS, so that a second run runs only our methods.
"""

import argparse
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from analysis.batch import load
from analysis.methods import run
from analysis.structure import Structure
from benchmarks import real_songs
from benchmarks.common import report
from benchmarks.msaf_peer import SCORED, msaf_proposals
from benchmarks.proposals import recordings, scored, song_names

#: The default engine, and our versions of the two methods of MSAF's that are scored.
OURS = ("auto", "fmc2d", "foote")

Scorer = Callable[[Mapping[str, Structure]], dict[str, float]]


def real() -> tuple[list[Path], Scorer]:
    """The real recordings that have a form."""
    forms = real_songs.forms()
    return [path for path in real_songs.recordings() if path.stem in forms], real_songs.scored


def rwc_pop() -> tuple[list[Path], Scorer]:
    """Ten renders, every fourth of the first 40, since MSAF takes half a minute for each."""
    return recordings("rwc_pop", song_names("rwc_pop")[:40:4]), partial(scored, "rwc_pop")


SETS = {chosen.__name__: chosen for chosen in (real, rwc_pop)}


def compared(paths: list[Path], score: Scorer, *, peer_only: bool) -> dict[str, dict[str, float]]:
    """The `score` of each of MSAF's algorithms on the recordings at `paths`, and of ours unless `peer_only`."""
    theirs = {path.stem: msaf_proposals(path) for path in paths}
    proposals = {f"msaf {pair}": {song: each[pair] for song, each in theirs.items()} for pair in SCORED}
    if not peer_only:
        features = {path.stem: load(path)[0] for path in paths}
        proposals |= {name: {song: run(name, each).structure for song, each in features.items()} for name in OURS}
    return {method: score(each) for method, each in proposals.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"any of {', '.join(SETS)} (all)")
    parser.add_argument("--peer-only", action="store_true", help="leave our methods out")
    options = parser.parse_args()
    if unknown := set(options.sets) - set(SETS):
        parser.error(f"there is no set named {unknown.pop()}")
    with threadpool_limits(1):
        report({name: compared(*SETS[name](), peer_only=options.peer_only) for name in options.sets or SETS})


if __name__ == "__main__":
    main()
