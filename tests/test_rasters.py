from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path as Polygon
from scipy.ndimage import gaussian_filter
from scipy.spatial import Voronoi

from decision_value import pitch
from decision_value.football import rasters
from decision_value.football.scenes import Scenes
from tests.kit import random_scenes

FAR = np.array([[-3000, -3100], [3200, -3000], [3000, 3300], [-3100, 3000]])


def scipy_control(ours, theirs):
    """Far points bound every region, and let Qhull take few or collinear players."""
    diagram = Voronoi(np.vstack([ours, np.reshape(theirs, (-1, 2)), FAR]))
    cells, control = pitch.cell_centres().reshape(-1, 2), np.zeros(pitch.CELLS)
    for index in range(len(ours)):
        corners = diagram.vertices[diagram.regions[diagram.point_region[index]]]
        order = np.argsort(np.arctan2(*(corners - corners.mean(0)).T))
        control[Polygon(corners[order]).contains_points(cells)] = 1
    return control.reshape(105, 68)


CASES = {
    "one player": ([[30.2, 20.1]], []),
    "two": ([[30.2, 20.1]], [[60.3, 41.7]]),
    "three": ([[30.2, 20.1], [80.1, 10.3]], [[60.3, 41.7]]),
    "collinear": ([[10.1, 34], [50.9, 34]], [[30.7, 34], [70.2, 34]]),
    "coincident team-mates": ([[30.2, 20.1], [30.2, 20.1]], [[60.3, 41.7], [60.3, 41.7]]),
    "outside the lines": ([[30.2, 20.1], [-2.1, 70.3]], [[107.3, 41.7]]),
} | {
    f"random {seed}": np.split(np.random.default_rng(seed).uniform((0, 0), (105, 68), (17, 2)), [8])
    for seed in range(8)
}


@pytest.mark.parametrize("case", CASES)
def test_pitch_control_is_scipys_voronoi_diagram_blurred(case):
    ours, theirs = CASES[case]
    scene, expected = Scenes.of([ours[0]], [ours[1:]], [theirs]), scipy_control(ours, theirs)
    assert np.abs(rasters.voronoi_control(scene)[0] / 255 - expected).mean() < 1e-3
    blurred = gaussian_filter(expected, rasters.BLUR_SIGMA, mode="nearest")
    assert np.abs(rasters.rasterise(scene)[0, rasters.CONTROL] / 255 - blurred).mean() < 2e-3


def test_opponents_on_one_spot_share_the_pitch():
    assert (rasters.voronoi_control(Scenes.of([[50, 30]], [[]], [[[50, 30]]])) == 128).all()


def test_channels_mark_actor_mates_and_opponents():
    image = rasters.rasterise(Scenes.of([[105, 0]], [[[10.5, 20.5]]], [[[60.2, 70], [3, 3]]]))[0]
    assert [np.argwhere(channel).tolist() for channel in image[:3]] == [[[104, 0]], [[10, 20]], [[3, 3], [60, 67]]]


def test_control_at_a_place_is_the_images_own_also_on_the_lines():
    scenes, places = random_scenes(300), np.random.default_rng(1).uniform((-5, -5), (110, 73), (300, 2))
    drawn = rasters.rasterise(scenes)[(np.arange(300), rasters.CONTROL, *pitch.cell_of(places))] / 255
    np.testing.assert_allclose(rasters.control_at(scenes, places), drawn, atol=1.01 / 255)


def test_a_shard_is_drawn_a_part_at_a_time_and_gives_back_its_images(tmp_path, monkeypatch):
    scenes, drawn = replace(random_scenes(70), action_id=np.arange(70) * 2), []
    images, rasterise = rasters.rasterise(scenes), rasters._with_sharp_control
    monkeypatch.setattr(rasters, "_ROW_GROUP", 32)
    monkeypatch.setattr(rasters, "_with_sharp_control", lambda part: drawn.append(len(part)) or rasterise(part))
    (tmp_path / "shard").write_bytes(rasters.shard_and_zone_control(scenes)[0])
    assert drawn == [32, 32, 6]
    assert np.array_equal(rasters.read_shard(tmp_path / "shard"), images)
    assert np.array_equal(rasters.read_shard(tmp_path / "shard", [130, 2]), images[[65, 1]])
    assert (tmp_path / "shard").stat().st_size < images.nbytes / 5


def test_zone_control_is_the_share_of_the_balls_zone_that_is_in_view():
    """The two stand either side of x = 45.5, in the middle third, which runs from 35 to 70."""
    whole, near_part, elsewhere = ([[0, 0], [end, 0], [end, 68], [0, 68]] for end in (105, 56, 20))
    scenes = Scenes.of([[41, 34]] * 3, [[]] * 3, [[[50, 34]]] * 3, area=[whole, near_part, elsewhere])
    np.testing.assert_allclose(rasters.shard_and_zone_control(scenes)[1], [10.5 / 35, 10.5 / 21, np.nan], atol=0.025)
