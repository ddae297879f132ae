import cv2
import numpy as np
import pytest
import pywt
from scipy import stats
from skimage import feature, measure

from scenetag.vision.features import junctions, tamura
from scenetag.vision.features.binary_patterns import binary_patterns, centre_symmetric_patterns
from scenetag.vision.features.colour import block_histograms, colour_moments
from scenetag.vision.features.cooccurrence import cooccurrence, cooccurrence_properties
from scenetag.vision.features.edge_statistics import edge_histograms, straight_edges
from scenetag.vision.features.shape import shape_features
from scenetag.vision.features.wavelets import subbands, wavelet_texture
from scenetag.vision.segmentation.quadtree import block_map, grid

NOISE = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
GREY = NOISE[:, :, 0].copy()
WHOLE = grid(64, 96, 1)
ROWS, COLUMNS = np.indices((64, 96))


def shades(pattern):
    return (pattern % 2 * 200).astype(np.uint8)


@pytest.mark.parametrize(("wavelet", "padding"), [("haar", 0), ("db2", 1), ("db4", 2), ("db8", 4)])
def test_subbands_are_those_of_pywavelets(wavelet, padding):
    band = GREY.astype(np.float32)
    approximation, (horizontal, vertical, _) = pywt.dwt2(band, wavelet)
    for ours, theirs in zip(subbands(band, wavelet), (approximation, horizontal, vertical), strict=True):
        assert ours == pytest.approx(theirs[padding:, padding:][:32, :48], abs=1e-3)


def test_wavelet_texture_has_18_values_and_tells_rough_from_smooth():
    half_rough = np.where(COLUMNS[:, :, None] < 48, NOISE, 128).astype(np.uint8)
    texture = wavelet_texture(half_rough, ("db4", "haar"), 0.5, 5)
    assert texture.shape == (18, 32, 48)
    assert texture[::3, 16, 40] == pytest.approx([2 * 128 / 255] * 6, abs=1e-3)
    spreads = np.delete(texture, np.s_[::3], axis=0)
    assert spreads[:, 16, 8].min() > 0.1 > 0.01 > spreads[:, 16, 40].max()


def test_a_disc_is_round_and_compact_and_a_bar_is_not():
    disc = shape_features(np.hypot(ROWS - 32, COLUMNS - 48) < 30)
    assert disc == pytest.approx([1, 4 * np.pi, 1], rel=0.1)
    bar = shape_features(np.hypot((ROWS - 32) * 5, COLUMNS - 48) < 45)
    assert bar[0] == pytest.approx(5, rel=0.1)
    assert bar[1] > 2 * disc[1]


@pytest.mark.parametrize("density", [60, 128, 220])
def test_the_euler_number_is_that_of_scikit_image(density):
    inside = density > GREY
    assert shape_features(inside)[2] == measure.euler_number(inside, connectivity=2)


def test_colour_moments_are_the_roots_of_each_blocks_central_moments():
    block = NOISE[16:32, 24:48].reshape(-1, 3) / 255
    expected = [block.mean(axis=0), block.std(axis=0), np.cbrt(stats.moment(block, 3))]
    assert colour_moments(NOISE, grid(64, 96, 4))[5] == pytest.approx(np.array(expected), abs=1e-5)


def test_uniform_and_symmetric_blocks_have_exactly_zero_skew():
    for level in range(255):
        picture = np.full((12, 24, 1), level, np.uint8)
        picture[:6, 12:] += 1
        uniform, symmetric = colour_moments(picture, np.array([[0, 0, 12, 12], [0, 12, 12, 24]]))[:, 1:, 0]
        assert uniform.tolist() == [0, 0]
        assert symmetric.tolist() == [np.float32(0.5 / 255), 0]


def test_block_histograms_count_each_blocks_colours():
    counts, cells, starts = block_histograms(NOISE, block_map(grid(64, 96, 2)), 16)
    expected = np.histogramdd(NOISE[32:, :48].reshape(-1, 3), 16, [(0, 256)] * 3)[0].ravel()
    third = slice(starts[2], starts[3])
    assert np.bincount(cells[third], counts[third], 4096).tolist() == expected.tolist()


def test_coarseness_grows_with_the_grain():
    def grains(size):
        return np.kron(GREY, np.ones((size, size), np.uint8))[:64, :96]

    fine, medium, coarse = (tamura.coarseness(grains(size), WHOLE)[0] for size in (1, 4, 16))
    assert fine < medium < coarse <= 16


def test_contrast_is_the_deviation_over_the_fourth_root_of_the_kurtosis():
    expected = GREY.std() / stats.kurtosis(GREY, None, fisher=False) ** 0.25
    assert tamura.contrast(GREY, block_map(WHOLE)) == pytest.approx([expected])
    assert tamura.contrast(GREY * 0 + 255, block_map(WHOLE)) == pytest.approx([0])


def test_stripes_have_a_direction_and_noise_has_none():
    for stripes in (ROWS // 4, COLUMNS // 4, (ROWS + COLUMNS) // 4):
        assert tamura.directionality(shades(stripes), block_map(WHOLE)) > 0.95
    assert tamura.directionality(GREY, block_map(WHOLE)) < 0.15


def test_binary_patterns_are_those_of_scikit_image():
    """It sets a bit for a brighter neighbour, and interpolates the diagonal ones."""
    theirs = feature.local_binary_pattern(255 - GREY, 8, 1).astype(int)[1:-1, 1:-1]
    assert (binary_patterns(GREY) & 0b01010101).tolist() == (theirs & 0b01010101).tolist()


def test_patterns_of_one_pixel_are_as_worked_out_on_paper():
    patch = np.array([[10, 60, 52], [70, 50, 90], [50, 20, 30]], np.uint8)
    assert binary_patterns(patch).tolist() == [[0b11101000]]
    assert centre_symmetric_patterns(patch, 1).tolist() == [[0b0111]]
    assert centre_symmetric_patterns(patch, 2).tolist() == [[0b0101]]


@pytest.mark.parametrize(("down", "across", "angle"), [(0, 3, 0), (9, 0, np.pi / 2)])
def test_cooccurrence_is_that_of_scikit_image(down, across, angle):
    band = cv2.blur(GREY, (13, 13))
    theirs = feature.graycomatrix(band // 2, [down + across], [angle], 128, normed=True)
    assert np.allclose(cooccurrence(band, down, across, 128), theirs[:, :, 0, 0])
    expected = [feature.graycoprops(theirs, name)[0, 0] for name in ("contrast", "correlation", "ASM")]
    assert cooccurrence_properties(band, [(down, across)], 128)[0, :3] == pytest.approx(expected)


def test_cooccurrence_of_stripes_and_of_a_flat_band():
    assert cooccurrence_properties(shades(COLUMNS), [(0, 1)], 128)[0] == pytest.approx(
        [1e4, -1, 0.5, 1 / 101], 1e-3
    )
    assert cooccurrence_properties(GREY * 0 + 77, [(0, 1)], 128)[0] == pytest.approx([0, 1, 1, 1])


def test_edge_histograms_hold_the_mean_and_deviation_at_the_edge():
    means, spreads = edge_histograms(shades(COLUMNS // 48), COLUMNS == 48, 5, 100)
    assert means[int(120 / 2.56)] == spreads[int(np.std([0, 0, 200, 200, 200]) / 1.28)] == 1


def test_a_line_is_straight_and_a_small_circle_is_not():
    line = cv2.line(np.zeros((64, 96), np.uint8), (5, 5), (90, 20), 1) > 0
    circle = cv2.circle(np.zeros((64, 96), np.uint8), (40, 45), 10, 1) > 0
    assert (straight_edges(line | circle, 20) == line).all()


BASE, LEFT = [(0, 0), (40, 0)], [(1, 32), (1, 2)]


@pytest.mark.parametrize(
    ("third", "in_l", "in_u", "in_group"),
    [
        ([(41, 2), (41, 30)], [1, 1, 1], [1, 1, 1], [0, 1, 1]),
        ([(41, -2), (41, -30)], [1, 1, 1], [0, 0, 0], [0, 0, 0]),
        ([(50, 2), (50, 30)], [1, 1, 0], [0, 0, 0], [0, 1, 1]),
        ([(50, 2), (50, 12)], [1, 1, 0], [0, 0, 0], [0, 0, 0]),
        ([(41, 1), (70, 30)], [1, 1, 0], [0, 0, 0], [0, 0, 0]),
    ],
    ids=["a U", "a Z", "a parallel", "a short parallel", "a slanted arm"],
)
def test_a_third_line_beside_an_l_is_grouped_by_the_rules(third, in_l, in_u, in_group):
    lines = np.array([BASE, LEFT, third], np.float32)
    corners = junctions.find_corners(lines, slack=30, reach=5)
    assert junctions.in_l_junctions(3, corners).tolist() == in_l
    assert junctions.in_u_junctions(3, corners).tolist() == in_u
    assert junctions.in_significant_groups(lines, np.array(in_l, bool), 5, 0.5, 0.5).tolist() == in_group


def test_parallels_without_a_junction_are_not_significant():
    lines = np.array([BASE, [(0, 9), (40, 9)]], np.float32)
    assert not junctions.in_significant_groups(lines, np.zeros(2, bool), 5, 0.5, 0.5).any()
