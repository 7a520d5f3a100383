from playwright.sync_api import expect

from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Project, ProjectModel
from tests.learning.project import add_approved
from tests.learning.songs import WORDS, halves
from tests.support.editing import open_editor, press, stored
from tests.support.world import World, audio_bytes


def test_one_key_continues_and_a_second_press_keeps_the_corrections(visit):
    world = World()
    Project.objects.update(show_proposals=True)
    song = world.add_recording(content=audio_bytes(".flac", "ABABAB"))
    page, annotation = open_editor(visit, world.annotator, song)
    press(page, "@16 s @32 s @1 1 2")
    begun = stored(page, annotation)["sections"]
    assert not world.annotator.exposures.exists()
    press(page, "Shift+P")
    page.get_by_text("Continue it").click()
    expect(page.locator("#independence")).to_be_visible()
    expect(page.locator(".editor-message")).to_contain_text("Continued")
    level = stored(page, annotation)["sections"]
    assert (level.labels, level.boundaries[:3]) == (list("ABABAB"), begun.boundaries[:3])
    assert not annotation.head.independent
    assert annotation.head.structure.names == ["sections"]

    press(page, "@50 3 @70 Backspace")
    corrected = stored(page, annotation)["sections"]
    with page.expect_response("**/continue/"):
        press(page, "Shift+P")
    expect(page.locator(".editor-message")).not_to_contain_text("Merged")
    again = stored(page, annotation)["sections"]
    assert (again.labels[:4], again.times[:5]) == (list("ABAC"), corrected.times[:5])


def test_an_owner_trains_a_model_and_makes_it_the_proposer(visit):
    world = World()
    for index in range(6):
        world.submit(world.peer, add_approved(world, index).song, halves(index))
    page = visit(world.owner, "/projects/test/models/")
    page.get_by_role("button", name="Train on 6 songs").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    run_queued()
    expect(page.get_by_text("Better than the default")).to_be_visible()
    page.get_by_role("button", name="Use as the proposer").click()
    expect(page.get_by_text("Proposals now come from model-1.")).to_be_visible()
    assert Project.objects.get(slug="test").proposer == "model-1"

    Project.objects.update(show_proposals=True)
    editor, annotation = open_editor(visit, world.annotator, world.add_recording(content=audio_bytes(".flac", "ABCAB")))
    with editor.expect_response("**/continue/"):
        press(editor, "@8 s")
    assert not world.annotator.exposures.exists()
    press(editor, "@16 s Shift+P")
    editor.get_by_text("Continue it").click()
    expect(editor.locator(".editor-message")).to_contain_text("Continued")
    labels = stored(editor, annotation)["sections"].labels
    assert len(labels) > 7
    assert set(labels) <= set(WORDS.values())

    Annotation.objects.filter(author=world.annotator, submitted__isnull=False).first().delete()
    ProjectModel.objects.update(scores=ProjectModel.objects.get().scores | {"engine": "0"})
    page.reload()
    expect(page.get_by_text("1 of the annotations that it learned from")).to_be_visible()
    expect(page.get_by_text("The engine has changed")).to_be_visible()
