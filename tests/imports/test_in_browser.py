import zipfile

from playwright.sync_api import expect

from tests.analysis.formats.samples import lab
from tests.support.world import World


def test_a_curator_imports_a_folder_repairs_it_undoes_that_and_exports(visit, tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    (folder / "tune.sections.lab").write_text(lab())
    (folder / "tune.phrases.lab").write_text(lab([(0, 50, "a"), (50, 100, "b")]))
    (folder / "broken.lab").write_text("0 1 A\n<<<<<<< HEAD\n")
    (tmp_path / "bad.zip").write_text("no zip")
    page = visit(World().curator, "/projects/test/files/")

    page.locator("[name=file]").set_input_files(tmp_path / "bad.zip")
    expect(page.locator("#import [role=status]")).to_contain_text("not a readable zip")
    page.locator("#folder").set_input_files(folder)
    expect(page.get_by_role("heading", name="Preview of corpus")).to_be_visible()
    expect(page.get_by_role("row", name="corpus/broken.lab")).to_contain_text("Line 2 is not an annotation")
    page.get_by_role("button", name="Import").click()

    page.get_by_role("link", name="Check for faults").click()
    page.get_by_role("link", name="Nest them").click()
    expect(page.locator("[data-example]")).to_contain_text("Repaired")
    page.get_by_role("button", name="Repair 1 annotation").click()
    expect(page.get_by_role("heading", name="Nothing found")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("heading", name="Levels not nested")).to_be_visible()

    page.get_by_role("link", name="Import and export").click()
    page.get_by_role("radio", name=".lab").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert (
        zipfile.ZipFile(download.value.path()).read("lab/tune.phrases.lab") == b"0.000\t50.000\ta\n50.000\t100.000\tb\n"
    )


def test_a_curator_chooses_between_two_layouts_and_may_type_a_third(visit, tmp_path):
    for name in ("x/one", "x/two", "x/six", "y/one", "y/two", "y/six"):
        (path := tmp_path / "set" / f"{name}.lab").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(lab([(0, 30, name)]))
    page = visit(World().curator, "/projects/test/files/")
    page.locator("#folder").set_input_files(tmp_path / "set")
    page.get_by_role("button", name="3 songs, 2 annotators").click()
    expect(page.locator(".layout")).to_contain_text("Read as {annotator}/{song}.lab: 3 songs, 2 annotators, 1 level")
    page.get_by_text("Use another layout").click()
    page.get_by_label("What the paths mean").fill("{song}/{song}.lab")
    page.get_by_role("button", name="Preview again").click()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("link", name="y - six")).to_be_visible()
