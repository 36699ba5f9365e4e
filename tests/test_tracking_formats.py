"""Every provider of tracking, on one simulated match in its own format."""

import numpy as np
import polars as pl
import pytest

from decision_value.critic.view import is_in_view
from decision_value.football.actions import places
from decision_value.pipeline.steps import matches
from decision_value.providers.base import Feed
from decision_value.providers.kloppy_files import tracking as reading
from decision_value.providers.kloppy_files.loaders import copied
from tests.formats import events, script, tracking
from tests.formats.folders import feed, one_match
from tests.kit import prepare

PLAYS = script.plays(attacks=10, every=12)


def joined(tmp_path, writer, files, plays=PLAYS, edit=str):
    entry = edit(feed(tmp_path / "source", writer, files, "tracking/"))
    source = one_match(tmp_path / "source", "wyscout_3", events.wyscout_3(plays), tracking=entry)
    work = prepare(source, tmp_path / "home", 1)
    rows = work.table(matches.episodes).filter(pl.col("restart").is_null(), type="pass")
    return work, rows, matches.read_scenes(work, rows)


def true_opponents(rows, later=0.0):
    return np.array(
        [[(105, 68) - np.array(script.place(s, t + later)) for s in script.FORMATION] for t in rows["seconds"]]
    )


@pytest.mark.parametrize("writer", tracking.WRITERS)
def test_everyone_stands_and_runs_as_he_did(writer, tmp_path):
    work, rows, scenes = joined(tmp_path, writer, tracking.WRITERS[writer](PLAYS))
    assert (work.reading().warning, set(rows["view"])) == ("", {"tracking"})
    assert len(work.metadata(matches.raw_match)["credits"]) == 2
    apart = np.linalg.norm(true_opponents(rows)[:, :, None] - scenes.opponents[:, None, :11], axis=-1)
    assert np.median(apart.min(axis=2)) < 1 and apart.min(axis=2).max() < 4
    measured = np.take_along_axis(scenes.opponent_velocities, apart.argmin(axis=2)[..., None], axis=1)
    assert np.nanmedian(np.abs(measured - (true_opponents(rows, 0.5) - true_opponents(rows, -0.5)))) < 0.15
    assert np.isfinite(measured).mean() > 0.95


@pytest.mark.parametrize("writer", ["statsperform", "sportec", "secondspectrum"])
def test_kloppy_is_handed_five_frames_a_second_whatever_the_rate(writer, tmp_path):
    files = tracking.WRITERS[writer](PLAYS)
    feed(tmp_path, writer, files)
    named = Feed(str(tmp_path), writer, {argument: name for argument, (name, _) in files.items()})
    with copied(named, "tracking") as copies:
        handed = list(copies.paths.values())[-1][0].read_bytes()
        assert len(next(reading._datasets(named, copies)).frames) == 5 * 2 * tracking.HALF
    assert (handed.count(b"<Frame ") / 23 or handed.count(b"\n")) == 5 * 2 * tracking.HALF


def test_hawk_eyes_feeds_may_be_a_folder(tmp_path):
    entry = '{ provider = "hawkeye", ball_feeds = "tracking/feeds", player_centroid_feeds = "tracking/feeds" }'
    assert set(joined(tmp_path, "hawkeye", tracking.hawkeye(PLAYS), edit=lambda _: entry)[1]["view"]) == {"tracking"}


def test_a_cameras_view_does_not_count_as_the_whole_pitch(tmp_path):
    _, rows, scenes = joined(tmp_path, "skillcorner", tracking.skillcorner_older(PLAYS, reach=25))
    scenes, ball = scenes[scenes.seen], places(rows.filter(view="tracking"))
    assert len(scenes) > 0.8 * len(rows)
    far = ball + np.where(ball[:, :1] > 52.5, [[-35, 0]], [[35, 0]])
    assert is_in_view(scenes, np.stack([ball, far], axis=1)).mean(axis=0).tolist() == [1, 0]


def test_pffs_extra_time_may_start_at_the_other_ends(tmp_path):
    plays = PLAYS + [play._replace(id=play.id + 500, period=3) for play in PLAYS if play.period == 2]
    written = events.wyscout_3(plays)
    for event in written["event_data"][1]["events"]:
        event["matchPeriod"] = event["matchPeriod"].replace("3H", "1E")
    entry = feed(tmp_path / "source", "pff", tracking.pff(plays), "tracking/")
    work = prepare(one_match(tmp_path / "source", "wyscout_3", written, tracking=entry), tmp_path / "home", 1)
    assert set(work.table(matches.episodes).filter(period=3, type="pass")["view"]) == {"tracking"}


SAMPLES = [
    (
        "secondspectrum",
        {"meta_data": "second_spectrum_fake_metadata.xml", "raw_data": "second_spectrum_fake_data.jsonl"},
    ),
    ("skillcorner", {"meta_data": "skillcorner_meta_data.json", "raw_data": "skillcorner_v3_raw_data.jsonl"}),
    ("sportec", {"meta_data": "sportec_meta.xml", "raw_data": "sportec_positional_w_referee.xml"}),
    ("statsperform", {"ma1_data": "statsperform_tracking_ma1.xml", "ma25_data": "statsperform_tracking_ma25.txt"}),
    ("tracab", {"meta_data": "tracab_meta.xml", "raw_data": "tracab_raw.dat"}),
    ("tracab", {"meta_data": "tracab_meta.json", "raw_data": "tracab_raw.json"}),
    ("metrica", {"home_data": "metrica_home.csv", "away_data": "metrica_away.csv"}),
    ("metrica", {"meta_data": "epts_metrica_metadata.xml", "raw_data": "epts_metrica_tracking.txt"}),
    (
        "signality",
        {"meta_data": "signality_meta_data.json", "venue_information": "signality_venue_information.json"}
        | {"raw_data_feeds": [f"signality_p{n}_raw_data_subset.json" for n in (1, 2)]},
    ),
]


@pytest.mark.parametrize(("provider", "files"), SAMPLES)
def test_real_samples_put_both_sides_on_the_pitch(provider, files, real):
    packed = {key: f"{name}.gz" if isinstance(name, str) else [f"{n}.gz" for n in name] for key, name in files.items()}
    named = Feed(str(real.parent / "provider-samples"), provider, packed)
    with copied(named, "tracking") as copies:
        found = reading._tracking(reading._datasets(named, copies), y_is_flipped=False)
    there = np.isfinite(found.players[..., 0]).any(axis=0)
    assert set(found.at_home[there]) == {True, False}
    assert np.nanmean((found.players > -3) & (found.players < (108, 71)), where=np.isfinite(found.players)) > 0.95
