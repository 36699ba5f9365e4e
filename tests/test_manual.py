"""The manual's code runs, on the test league in the World Cup's place, and its links and names are real."""

import re
import shlex

import pytest

from decision_value.settings import Settings
from tests.kit import ROOT, dv, read, write

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_page(name, languages=("python", "sh")):
    """Each block in turn. Returns the names that the code made."""
    text, names = (ROOT / "docs" / name).read_text().replace("Japan", "Kanté").replace("43/106", "9000/1"), {}
    for language, code in re.findall(rf"```({'|'.join(languages)})\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                dv(*shlex.split(line)[1:])
    return names


def as_socceraction_needs(event):
    """Its loader needs fields that the simulator leaves out, though it does not read them."""
    with_ids = {key: {"id": 0, "name": ""} | event.get(key, {}) for key in ("type", "play_pattern")}
    return {"under_pressure": False, "counterpress": False} | event | with_ids


def test_the_tutorial_runs(home, tmp_path, monkeypatch):
    monkeypatch.setenv("DV_HOME", str(home))
    monkeypatch.chdir(tmp_path)
    assert len(run_page("tutorial.md", ["python"])["zones"]) == 9
    assert (tmp_path / "moment.png").stat().st_size > 10_000


def test_the_recipes_run_and_give_results(own_home, league, tmp_path, monkeypatch):
    monkeypatch.setenv("DV_HOME", str(own_home))
    monkeypatch.chdir(tmp_path)
    for path in (league / "events").iterdir():
        write(tmp_path / "open-data/data/events" / path.stem, [as_socceraction_needs(event) for event in read(path)])
    made = run_page("recipes.md")
    assert min(len(made[name]) for name in ("shortlist", "others", "sides")) > 0
    assert (len(made["joined"]), made["joined"]["dv"].count()) == (len(made["actions"]), len(made["values"]))
    assert list(own_home.glob("report/team-*-last-5/briefing-*.html"))
    assert b"<instance>" in (tmp_path / "review.xml").read_bytes()
    assert made["theirs"].version == made["results"].version


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"#]*)#?([^)"]*)', page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_setting_is_documented_with_its_default():
    documented = dict(re.findall(r"^\| `(\w+)` \| `?([^|`]*)`? \|", (ROOT / "docs/settings.md").read_text(), re.M))
    for name, field in Settings.model_fields.items():
        assert documented[name].strip() == ("" if field.default in ("", []) else str(field.default).lower()), name
