import json
from collections import Counter

import pytest

from scenetag.methods.default import DefaultModel
from scenetag.methods.names import tag_name
from scenetag.vocabulary.entries import FACETS, entries, facets, tables
from scenetag.vocabulary.shipped import shipped

COCO = (
    "person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant stop_sign "
    "parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella handbag "
    "tie suitcase frisbee skis snowboard sports_ball kite baseball_bat baseball_glove skateboard surfboard "
    "tennis_racket bottle wine_glass cup fork knife spoon bowl banana apple sandwich orange broccoli carrot "
    "hot_dog pizza donut cake chair couch potted_plant bed dining_table toilet tv laptop mouse remote "
    "keyboard cell_phone microwave oven toaster sink refrigerator book clock vase scissors teddy_bear "
    "hair_drier toothbrush"
)
PAPER_MONUMENTS = (
    "taj_mahal gateway_of_india golden_temple lotus_temple india_gate qutub_minar red_fort "
    "chhatrapati_shivaji_terminus hawa_mahal victoria_memorial"
)


def test_the_shipped_model_was_built_from_these_tables():
    assert shipped().settings["facets"] == json.loads(json.dumps(tables())), "run python -m scripts.tags"


@pytest.mark.parametrize("facet", FACETS)
def test_every_spelling_is_snake_case_and_means_one_tag(facet):
    words = Counter(word for entry in entries(facet) for word in (entry.name, *entry.aliases))
    assert [word for word, count in words.items() if count > 1 or tag_name(word) != word] == []


def test_every_name_can_find_a_photo():
    model = DefaultModel()
    for facet in FACETS:
        scored = [tag.name for tag in model.vocabulary() if tag.facet == facet and tag.threshold]
        assert set().union(*map(model.facets[facet].lineage, scored)) == set(model.facets[facet].names)


def test_cocos_objects_and_the_papers_monuments_are_scored():
    assert len(COCO.split()) == 80
    assert set(COCO.split()) <= set(facets()["subject"].prompted)
    assert set(PAPER_MONUMENTS.split()) <= set(facets()["landmark"].prompted)
    assert len(facets()["landmark"].prompted) >= 200


@pytest.mark.parametrize(
    ("facet", "typed", "found"),
    [
        ("subject", "animal", "dog"),
        ("subject", "food", "cupcake"),
        ("subject", "people", "child"),
        ("subject", "vehicle", "sailboat"),
        ("scene", "sea", "beach"),
        ("scene", "mountains", "mountain_snowy"),
        ("scene", "desert", "desert_sand"),
        ("scene", "airport", "baggage_claim"),
        ("landmark", "europe", "colosseum"),
        ("condition", "night", "aurora"),
    ],
)
def test_an_everyday_word_finds_what_falls_under_it(facet, typed, found):
    assert facets()[facet].spellings[typed] in facets()[facet].lineage(found)


def test_the_reference_sets_class_names_are_in_the_vocabulary(reference_data):
    known = {word for facet in facets().values() for word in facet.spellings}
    sets = ("sun/test", "places/test", "indoor/test", "ot-scene/test", "corel", "monuments", "kinds")
    classes = {path.name for name in sets for path in (reference_data / name).rglob("*") if path.is_dir()}
    assert len(classes) > 130
    assert {tag_name(name) for name in classes} - known == set()
