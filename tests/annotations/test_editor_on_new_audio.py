"""Whichever way two versions meet, no revision holds the old audio's times against the new audio."""

import pytest
from playwright.sync_api import expect

from annotator.annotations.recordings import AudioChange
from tests.support.copies import give_audio, replace_by_later_copy
from tests.support.editing import open_editor, press, ready, stored, wait_for_state
from tests.support.world import form


def starts_on(annotation, audio):
    """The first three boundaries of each revision on that recording."""
    revisions = annotation.revisions.filter(audio=audio).order_by("number")
    return [revision.structure["sections"].times[:3] for revision in revisions]


@pytest.mark.parametrize(("choice", "kept"), [("Keep this version", 13.7), ("Use the other version", 13.5)])
def test_a_choice_between_versions_of_the_old_audio(visit, world, choice, kept):
    give_audio(world.song)
    page, annotation = open_editor(visit, world.annotator, world.song)
    page.context.set_offline(True)
    press(page, "@10.2 s")
    world.draft(world.annotator, world.song, form("AB", [0, 10, 40]))
    page.context.set_offline(False)
    wait_for_state(page, "Two versions")
    new = replace_by_later_copy(world.song, 3.5)
    page.get_by_role("button", name=choice).click()
    expect(page.locator("#moved")).to_be_visible()
    assert stored(ready(page), annotation)["sections"].times == [3.5, kept, 43.5]
    assert {tuple(times) for times in starts_on(annotation, new)} == {(3.5, 13.5, 43.5), (3.5, 13.7, 43.5)}


@pytest.mark.parametrize("had_audio", [True, False])
def test_a_tab_on_the_old_audio_beside_one_on_the_new(visit, world, had_audio):
    if had_audio:
        give_audio(world.song)
    old_tab, annotation = open_editor(visit, world.annotator, world.song)
    press(old_tab, "@10 s")
    stored(old_tab, annotation)
    if not had_audio:
        give_audio(world.song)
    old_tab.route("**/revisions/", lambda route: route.abort())
    press(old_tab, "@20 s")
    wait_for_state(old_tab, "Offline")
    new = replace_by_later_copy(world.song, 3.5)
    new_tab = old_tab.context.new_page()
    new_tab.goto(annotation.get_absolute_url())
    for tab in (new_tab, old_tab):
        expect(tab.locator("#moved")).to_be_visible()
    old_tab.unroute_all()
    press(ready(old_tab), "@30 s")
    expect(ready(new_tab).locator(".segments input[name=Start]")).to_have_count(4)
    assert stored(old_tab, annotation)["sections"].times == [3.5, 13.5, 23.5, 30, 43.5]
    assert {tuple(times[:2]) for times in starts_on(annotation, new)} == {(3.5, 13.5)}


def reopened_with_unsent_edits(visit, world, *, noted, aligned):
    """The editor of someone who cut at 10 s, and at 20 s while offline, before all came 3.5 s later.

    Version 0.1.0 neither `noted` the audio in the browser's copy nor kept how a replacement was `aligned`.
    """
    give_audio(world.song)
    page, annotation = open_editor(visit, world.annotator, world.song)
    press(page, "@10 s")
    stored(page, annotation)
    # Playwright's routes can miss the request that a page sends as it closes.
    page.evaluate("() => { window.fetch = () => Promise.reject(new TypeError('Failed to fetch')); }")
    press(page, "@20 s")
    wait_for_state(page, "Offline")
    page.goto("/")
    if not noted:
        page.evaluate("""() => Object.keys(localStorage).filter((key) => key.includes("annotation.")).forEach((key) => {
            const { audio, ancestor, ...record } = JSON.parse(localStorage[key]);
            localStorage[key] = JSON.stringify(record);
        })""")
    replace_by_later_copy(world.song, 3.5)
    if not aligned:
        AudioChange.objects.update(mapping=None)
    page.goto(annotation.get_absolute_url())
    return page, annotation


def test_unsent_edits_that_do_not_name_their_audio_are_moved(visit, world):
    page, annotation = reopened_with_unsent_edits(visit, world, noted=False, aligned=True)
    expect(page.locator("#moved")).to_contain_text("have been moved")
    assert stored(ready(page), annotation)["sections"].times == [3.5, 13.5, 23.5, 43.5]


@pytest.mark.parametrize(
    ("noted", "choice", "times"),
    [(True, "Keep this version", [0, 10, 20, 40]), (False, "Use the other version", [3.5, 13.5, 43.5])],
)
def test_edits_that_cannot_be_moved_are_asked_about_once(visit, world, noted, choice, times):
    page, annotation = reopened_with_unsent_edits(visit, world, noted=noted, aligned=False)
    expect(page.get_by_text("cannot be moved to the new audio")).to_be_visible()
    page.get_by_role("button", name=choice).click()
    expect(page.locator("#moved")).to_contain_text("could not be moved")
    assert stored(ready(page), annotation)["sections"].times == times
    assert [one.structure["sections"].times for one in annotation.revisions.all()].count([0, 10, 20, 40]) == 1
    press(page, "@30 s")
    assert stored(page, annotation)["sections"].times == sorted([*times, 30])
