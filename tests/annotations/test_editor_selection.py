"""A command acts on what is announced and heard."""

import re

from playwright.sync_api import expect

from analysis.structure import Boundary, Level, Segment, Structure
from annotator.annotations.models import proposal_of
from tests.support.editing import expect_starts, open_editor, press, stored
from tests.support.world import form


def reviewing(visit, world):
    """The editor on the proposed boundary at 0:10, in an annotation whose selected boundary was at 0:35."""
    cuts = [Boundary(0), Boundary(10, 0.1), Boundary(20, 0.2), Boundary(28, 0.5), Boundary(40)]
    world.proposal.amend(Structure((Level("sections", tuple(cuts), tuple(map(Segment, "ABCB"))),)), by=None)
    page, annotation = open_editor(visit, world.curator, world.song)
    press(page, "@35 s n Enter")
    expect(page.locator(".editor-message")).to_contain_text("0:10.00")
    return page, annotation


def test_commands_in_a_review_act_on_the_proposed_boundary(visit, world):
    page, annotation = reviewing(visit, world)
    press(page, "Shift+ArrowRight u y Backspace")
    expect(page.locator(".editor-message")).to_contain_text("0:28.00, 50% sure. Y accepts, X rejects. 1 left")
    assert stored(page, annotation)["sections"].boundaries[1:-1] == (
        Boundary(12, origin="accepted", uncertain=True),
        Boundary(35, origin="tapped"),
    )


def test_undo_takes_back_a_rejection(visit, world):
    page, _ = reviewing(visit, world)
    press(page, "y x Control+z y")
    expect_starts(page, 0, 10, 20, 35)


def test_the_selection_catches_up_with_playback_after_a_dialog(visit, world):
    world.draft(world.annotator, world.song, form("ABAB"))
    page, annotation = open_editor(visit, world.annotator, world.song)
    press(page, "@9 Space g")
    expect(page.locator(".editor-clock b")).to_have_text(re.compile("^0:1[1-9]"))  # It shows 0:10.0 from 9.95 s on.
    press(page, "g 3")
    assert stored(page, annotation)["sections"].labels == list("ACAB")


def test_the_first_pass_of_the_manual(visit, world):
    page, annotation = open_editor(visit, world.annotator, world.song)
    press(page, "@20 s @30 d Home 1 f 2 2")
    structure = stored(page, annotation)
    assert (structure["sections"].labels, structure["functions"].labels) == (["A", "B"], ["verse", ""])


def test_a_refused_submission_is_seen_on_a_phone(visit, world):
    page, _ = open_editor(visit, world.annotator, world.song, viewport={"width": 360, "height": 480}, has_touch=True)
    page.get_by_role("button", name="Submit").tap()
    expect(page.locator(".editor-message")).to_contain_text("Not submitted")
    expect(page.locator(".editor-message")).to_be_in_viewport(ratio=1)


def test_a_boundary_stays_under_review_while_and_after_it_is_heard(visit, world):
    song = world.add_recording()
    proposal_of(song).amend(form("ABCB", [0, 8, 16, 24, song.duration]), by=None)
    page, annotation = open_editor(visit, world.curator, song)
    press(page, "> > > p Enter")
    expect_starts(page, 0, 8, 16, 24)
    press(page, "Space n n")
    expect(page.locator("[data-icon=play]")).to_be_visible()
    press(page, "u x")
    assert stored(page, annotation)["sections"].times[:-1] == [0, 8, 24]
