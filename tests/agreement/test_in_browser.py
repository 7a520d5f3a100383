from playwright.sync_api import expect

from annotator.jobs import inline, runner
from annotator.models import Job
from tests.support.axe import serious_findings
from tests.support.world import form


def test_a_disagreement_is_marked_on_the_timeline_and_plays_on_a_click(world, visit):
    song = world.add_recording()
    world.submit(world.peer, song, form("ABAB", [0, 16, 32, 48, 64]))
    world.submit(world.annotator, song, form("ABAC", [0, 16, 34, 48, 64]))
    page = visit(world.viewer, f"/songs/{song.pk}/")
    expect(page.locator(".timeline-marker")).to_have_count(2)
    page.get_by_role("button", name="Timing. The same boundary").click()
    expect(page.locator(".timeline-clock")).to_contain_text("0:3")
    page.get_by_role("button", name="Timing 1").click()
    expect(page.locator(".timeline-marker")).to_have_attribute("data-kind", "grouping")
    assert serious_findings(page) == []


def test_a_curator_ranks_their_own_algorithm_and_saves_the_report(world, visit, tmp_path):
    world.submit(world.annotator, world.song, form("ABAC"))
    (tmp_path / "First song.lab").write_text("0 10 A\n10 40 B\n")
    page = visit(world.curator, "/projects/test/agreement/?view=leaderboard")
    page.get_by_label("Name of the algorithm").fill("My method")
    page.locator("input[name=file]").set_input_files(tmp_path / "First song.lab")
    board = page.get_by_role("group", name="Leaderboard on sections")
    expect(board.locator("tbody th")).to_have_text(["fmc2d", "My method"])
    assert serious_findings(page) == []
    page.get_by_role("link", name="Saved reports").click()
    page.get_by_label("Name").fill("For the paper")
    page.get_by_role("button", name="Save report").click()
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="report.tex").click()
    assert "My method" in download.value.path().read_text()


def test_a_page_that_waits_for_a_report_says_when_it_fails(world, visit, monkeypatch):
    monkeypatch.setitem(inline.LIMITS, "songs in a report", 0)
    page = visit(world.viewer, "/projects/test/agreement/")
    expect(page.get_by_role("heading", name="Scoring the songs")).to_be_visible()
    runner.fail(Job.objects.claim(Job.objects.get(kind="compute_report").pk), "The disk is full.")
    expect(page.get_by_text("The report could not be computed. The disk is full.")).to_be_visible()
