"""A source's silence deletes nothing."""

import shutil

import pytest

from decision_value.errors import SettingsError
from decision_value.pipeline.steps import matches
from decision_value.simulation.league import League
from decision_value.store.catalogue import Catalogue, accepted_catalogue, refresh_catalogue, write_catalogue
from decision_value.store.home import Home
from tests.kit import FIRST, LAST, copy_match, dv, edit, file_of, listed, prepare, read, stamps, table, update, write


@pytest.mark.parametrize("kind", ["events", "three-sixty"])
@pytest.mark.parametrize("mishap", ["missing", "half copied", "re-issued alone"])
def test_a_good_match_keeps_its_last_good_copy(kind, mishap, source, tmp_path):
    good, path = prepare(source, tmp_path / "home").reading(), file_of(source, kind)
    content, stored = read(path), stamps(tmp_path / "home/store/matches", "*.parquet")
    if mishap == "missing":
        path.unlink()
    elif mishap == "half copied":
        write(path, b'[{"id": ')
    else:
        key = "id" if kind == "events" else "event_uuid"
        write(path, [entry | {key: "x" + entry[key]} for entry in content])
    kept = prepare(source, tmp_path / "home").reading()
    assert (kept.digest, str(FIRST) in kept.warning) == (good.digest, True)
    assert stored == stamps(tmp_path / "home/store/matches", "*.parquet")
    write(path, content)
    work = prepare(source, tmp_path / "home")
    assert (work.reading().warning, len(work.table(matches.episodes)) > 0) == ("", True)


@pytest.mark.parametrize(("left", "stay"), [(0, 10), (1, 10), (6, 10), (7, 7), (9, 9)])
def test_only_a_listing_that_drops_a_few_withdraws_them(left, stay, source, tmp_path):
    home = listed(source, tmp_path / "home")
    with edit(source / "matches/9000/1.json") as listing:
        del listing[left:]
    catalogue = refresh_catalogue(home)
    assert (len(catalogue.matches), "--prune" in "".join(catalogue.warnings)) == (stay, stay == 10)
    if left:
        assert len(refresh_catalogue(home, prune=True).matches) == left


@pytest.mark.parametrize("season", [1, 2])
def test_another_folder_takes_nothing_away(season, source, tmp_path):
    home = listed(source, tmp_path / "home")
    other = League(teams=2, rounds=1, actions_per_half=20, season_id=season).write(tmp_path / "other")
    assert set(range(FIRST, LAST + 1)) <= set(refresh_catalogue(home, [str(other)]).matches)
    shutil.copy(other / "competitions.json", source)
    write(source / f"matches/9000/{season}.json", [])
    assert len(refresh_catalogue(home).matches) == 10


def test_a_missing_file_and_a_failed_run_change_nothing(own_home, source, results, tmp_path):
    file_of(source, "events", FIRST).unlink()
    assert f"{FIRST}: The last good copy is used" in update(own_home, source).output
    assert table(own_home, "decisions").equals(results.decisions)

    other = shutil.copytree(source, tmp_path / "other")
    copy_match(other, LAST, 1)
    with pytest.raises(SettingsError, match="no usable match"):
        update(own_home, other, "--retrain", "--train", "1/2")
    assert accepted_catalogue(Home.at(own_home)).sources == [str(source)]
    dv("run", "--home", own_home, "--until", "values")
    assert table(own_home, "decisions").equals(results.decisions)


def test_a_renamed_season_has_one_new_name_and_the_same_content(own_home, source, results):
    with edit(source / "competitions.json") as seasons:
        seasons[0] |= {"season_name": "2001/02", "competition_name": "Renamed"}
    copy_match(source, LAST, 1)
    update(own_home, source)
    for name in ("matches", "decisions", "teams", "players"):
        assert table(own_home, name).select("competition", "season").unique().rows() == [("Renamed", "2001/02")]
    assert set(results.matches["content_hash"]) < set(table(own_home, "matches")["content_hash"])


def test_a_source_that_never_answered_stops_every_first_run(league, tmp_path):
    home, sources = Home.at(tmp_path / "home").create(), [str(league), str(tmp_path / "absent")]
    write_catalogue(home, Catalogue(sources))  # as a failed first run leaves it
    with pytest.raises(SettingsError, match="absent"):
        refresh_catalogue(home)
