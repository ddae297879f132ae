import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import feature

from scenetag.vision.edges import canny
from scenetag.vision.segmentation.fuzzy_c_means import (
    cluster_map,
    fuzzy_c_means,
    largest_segments,
    memberships,
)
from scenetag.vision.segmentation.lines import detect_lines, lengths, merge_collinear
from scenetag.vision.segmentation.quadtree import block_areas, block_map, block_sums, grid, quadtree
from tests.support.pictures import picture


def test_canny_finds_the_edges_that_scikit_image_finds():
    grey = np.asarray(picture(3).convert("L"))
    smooth = ndimage.gaussian_filter(grey.astype(float), 2, mode="mirror")
    peak = np.hypot(ndimage.sobel(smooth, 0), ndimage.sobel(smooth, 1)).max()
    theirs = feature.canny(grey.astype(float), 2, 0.15 * peak, 0.35 * peak, mode="mirror")
    ours = canny(grey, 2, 0.15, 0.35)
    assert theirs.sum() > 1000
    for one, other in ((ours, theirs), (theirs, ours)):
        assert ndimage.binary_dilation(other, np.ones((3, 3)))[one].mean() > 0.9  # it interpolates ridges


def test_rounding_noise_in_a_flat_picture_is_no_edge():
    assert not canny(np.random.default_rng(0).integers(100, 103, (64, 64), np.uint8)).any()


def test_a_picture_without_edges_is_quartered_once():
    assert sorted(quadtree(np.zeros((64, 64), bool)).tolist()) == sorted(grid(64, 64, 2).tolist())


def test_blocks_shrink_to_the_smallest_only_around_an_edge():
    edges = np.zeros((256, 256), bool)
    edges[200, 5] = True
    blocks = quadtree(edges)
    assert sorted(blocks[:, 2] - blocks[:, 0]) == [16] * 4 + [32] * 3 + [64] * 3 + [128] * 3
    assert blocks[block_map(blocks)[200, 5]].tolist() == [192, 0, 208, 16]


@given(st.integers(1, 150), st.integers(1, 150), st.integers(1, 20), st.integers(0, 99))
def test_blocks_tile_any_picture_and_only_the_smallest_hold_edges(height, width, smallest, seed):
    edges = np.random.default_rng(seed).random((height, width)) < 0.002
    blocks = quadtree(edges, smallest)
    assert np.bincount(block_map(blocks).ravel()).tolist() == block_areas(blocks).tolist()
    assert block_areas(blocks).sum() == height * width
    with_edges = blocks[block_sums(edges.view(np.uint8), blocks) > 0]
    assert ((with_edges[:, 2:] - with_edges[:, :2]).min(axis=1) < 2 * smallest).all()


def test_fuzzy_c_means_finds_the_centres_of_three_clouds():
    centres = np.array([[0, 0], [5, 0], [3, 8]])
    points = np.random.default_rng(0).normal(np.repeat(centres, [100, 300, 200], axis=0), 0.3).T
    assert fuzzy_c_means(points, 3) == pytest.approx(centres, abs=0.1)


@pytest.mark.parametrize(("fuzziness", "expected"), [(2, [0.9, 0.1]), (3, [0.75, 0.25])])
def test_membership_falls_with_distance_as_the_paper_has_it(fuzziness, expected):
    belonging = memberships(np.array([[1.0]]), np.array([[0.0], [4.0]]), fuzziness)
    assert belonging[:, 0] == pytest.approx(expected)


def test_separate_pieces_of_one_cluster_are_separate_segments_by_size():
    texture = np.zeros((1, 20, 40), np.float32)
    texture[:, :, 4:16] = 1
    segments = largest_segments(cluster_map(texture, 2, 2, 1e-5), 2)
    assert segments[0].tolist() == [0] * 4 + [2] * 12 + [1] * 24


def test_the_sides_of_a_rectangle_are_its_lines():
    grey = cv2.rectangle(np.zeros((128, 128), np.uint8), (20, 30), (99, 69), 255, -1)
    assert sorted(lengths(detect_lines(grey))) == pytest.approx([40, 40, 80, 80], abs=3)


@pytest.mark.parametrize(
    ("pieces", "merged_lengths"),
    [
        ([[(23, 0), (40, 0)], [(60, 0), (43, 0)]], [60]),
        ([[(25, 0), (40, 0)]], [15, 20]),
        ([[(22, 3), (40, 3)]], [18, 20]),
        ([[(21, 0), (33, 5)]], [13, 20]),
    ],
    ids=["a chain with small gaps", "a wide gap", "off the axis", "at an angle"],
)
def test_only_pieces_that_continue_a_line_are_merged(pieces, merged_lengths):
    lines = np.array([[(0, 0), (20, 0)], *pieces], np.float32)
    assert sorted(lengths(merge_collinear(lines, angle=5, gap=4))) == pytest.approx(merged_lengths)
