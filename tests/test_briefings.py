"""What a briefing counts, and whether its words agree with its figures."""

import html
import re

import polars as pl
import pytest

import decision_value
from decision_value import pitch
from decision_value.presenting.wording import percent
from decision_value.ratings.styles import style_table
from decision_value.report.build import write_report
from decision_value.report.findings import Finding
from decision_value.report.zone_maps import zone_map
from tests.kit import dv

ORDERS = re.compile(r"<b>(Attack|Press|Cut|Watch)\b")
MORE, LESS = r"\b(more|higher|larger)\b.* than", r"\b(less|fewer|deeper|smaller)\b.* than"


def sentences(page):
    for saying in re.findall(r'<span class="saying">(.*?)</(?:li|p)>', page):
        grade = re.search(r'grade-mark (\w+)"', saying)
        yield html.unescape(re.sub(r' <span class="grade.*|<[^>]+>', "", saying)), grade and grade[1]


def contradiction(sentence, grade):
    claim, figures = sentence.lower().split(": ")
    own, average = float(re.match(r"[\d.]+", figures)[0]), re.search(r"an average of (\d+(\.\d+)?)", figures)
    average, cases = float(average[1]) if average else own, re.match(r"\d+% of ([\d,]*\d)", figures)
    more, less = re.search(MORE, claim), re.search(LESS, claim)
    faults = {
        "not most": "mostly" in claim and own <= 50,
        "not more": more and own <= average,
        "not less": less and own >= average,
        "a comparison goes with a grade": bool(more or less) != bool(grade),
        "too few": grade == "clear" and cases and int(cases[1].replace(",", "")) < 30,
    }
    return next((fault for fault, found in faults.items() if found), None)


def check_briefings(pages):
    said = [one for page in pages for one in sentences(page)]
    assert len(said) >= 12 * len(pages) > 0
    assert [
        (sentence, contradiction(sentence, grade)) for sentence, grade in said if contradiction(sentence, grade)
    ] == []
    assert not any(ORDERS.search(page) for page in pages)
    assert not any("nothing in how they play" in page and "grade-mark" in page for page in pages)
    return said


@pytest.mark.parametrize(
    ("sentence", "grade"),
    [
        ("Corners mostly go long: 42% of 12, against an average of 40%.", None),
        ("They come left more than most teams: 17% of them, against an average of 17%.", "hint"),
        ("They defend deeper than most teams: 42 m from goal, against an average of 40 m.", "hint"),
        ("Corners go short more than most teams': 42% of 12, against an average of 9%.", "clear"),
    ],
)
def test_the_check_finds_a_sentence_that_its_figures_contradict(sentence, grade):
    assert contradiction(sentence, grade)


def test_no_simulated_briefing_contradicts_itself(home):
    check_briefings([path.read_text() for path in (home / "report").glob("briefing-*.html")])


def test_no_real_briefing_contradicts_itself(real, tmp_path):
    dv("model", "import", "starter", "--home", tmp_path)
    dv("run", "--home", tmp_path, "--source", real, "--seasons", "43/106", "--until", "values")
    write_report(decision_value.load(tmp_path), tmp_path / "report")
    pages = [path.read_text() for path in (tmp_path / "report").glob("briefing-*.html")]
    assert len(pages) == 32 and {grade for _, grade in check_briefings(pages)} == {"clear", "hint", None}
    morocco = next(page for page in pages if "<h1>Playing against Morocco" in page)
    assert "They win the ball deeper" in morocco and "They come down your left" in morocco


@pytest.mark.parametrize(
    ("value", "margin", "cases", "words", "grade"),
    [
        (0.30, 0.02, 500, "More", "clear"),
        (0.10, 0.02, 500, "Less", "clear"),
        (0.30, 0.02, 12, "More", "hint"),
        (0.30, 0.12, 500, "More", "hint"),
        (0.30, 0.20, 500, "Plain", ""),
        (0.174, 0.001, 500, "Plain", ""),
    ],
)
def test_words_compare_only_where_the_figures_do(value, margin, cases, words, grade):
    said = Finding(value, 0.17, margin, cases, percent).said("More", "Less", "Plain", "of them")
    assert (said.words.split(":")[0], said.grade) == (words, grade)


@pytest.fixture(scope="module")
def planted():
    """Team 1 hits it long and loses it. Team 2 breaks down its left and shoots, and team 1 gathers the shot."""
    names = ["team_id", "spell", "seconds", "type", "outcome", "x", "y", "end_x", "end_y", "xg"]
    rows = [
        (1, 0, 0.0, "pass", "lost", 5.0, 34.0, 75.0, 8.0, None),
        (2, 1, 3.0, "carry", "kept", 30.0, 60.0, 75.0, 60.0, None),
        (2, 1, 9.0, "pass", "kept", 75.0, 60.0, 95.0, 34.0, None),
        (2, 1, 11.0, "shot", "no_goal", 95.0, 34.0, 105.0, 34.0, 0.3),
        (1, 2, 12.0, "pass", "kept", 2.0, 34.0, 20.0, 34.0, None),
    ]
    decisions = pl.DataFrame(rows, names, orient="row").with_columns(
        **dict.fromkeys(["competition_id", "season_id", "match_id", "period"], 1),
        opponent_id=3 - pl.col("team_id"),
        restart=pl.lit(None, pl.String),
        under_pressure=pl.lit(None, pl.Boolean),
    )
    return style_table(decisions)


def test_a_ball_is_lost_where_it_ends_and_a_chance_is_conceded_where_it_is_set_up(planted):
    found = planted.filter(pl.col("value") > 0).select("team_id", "measure", "zone", pl.col("value").round(2))
    assert set(found.filter(pl.col("measure") != "block").rows()) == {
        (1, "lost", "attacking right", 1),
        (1, "conceded", "defensive right", 0.3),
        (1, "countered", "all", 1),
        (1, "countered_xg", "all", 0.3),
        (2, "won", "defensive left", 1),
        (2, "height", "all", 30),
        (2, "counters", "all", 1),
        (2, "counter_xg", "all", 0.3),
    }
    assert "pressure" not in planted["measure"]


def test_a_briefing_takes_the_readers_side(planted):
    own, theirs = (zone_map("lost", {"styles": planted.filter(team_id=1)}, False, side) for side in (False, True))
    assert own["said"][0].words.startswith("They lose it most often on their right wing: 100%")
    assert theirs["said"][0].words.startswith("They lose it most often in your left-back area: 100%")
    (cell,) = (cell for cell in theirs["drawing"]["zones"] if cell["shade"])
    assert pitch.ZONES[cell["zone"]] == "defensive left"
