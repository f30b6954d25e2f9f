import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from vinescan.errors import VinescanError
from vinescan.labels import read_set, read_sets
from vinescan.labels.cvat import cvat_xml
from vinescan.labels.example import decode, encode
from vinescan.labels.shapes import Shape, Sheet

BOX_PX = [20, 10, 60, 40]
POLYGON_PX = [20, 10, 60, 10, 60, 40, 20, 40]


def photo(path, size=(100, 50)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(path)
    return path


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())
    return path


def coco(folder, *labels, names=("grape",), size=(100, 50)):
    photo(folder / "images/a.jpg")
    content = {
        "images": [{"id": 7, "file_name": "a.jpg", "width": size[0], "height": size[1]}],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
        "annotations": [{"image_id": 7, "category_id": 0, **label} for label in labels],
    }
    return text(folder / "annotations/instances_default.json", json.dumps(content))


def cvat(folder, shapes):
    photo(folder / "images/a.jpg")
    image = f'<image id="0" name="a.jpg" width="100" height="50">{shapes}</image>'
    return text(folder / "annotations.xml", f"<annotations>{image}</annotations>")


@pytest.mark.parametrize(
    ("images", "labels", "named"),
    [("images", "labels", "."), ("images/val", "labels/val", "images/val"), (".", ".", ".")],
)
@pytest.mark.parametrize(
    "line", ["0 .4 .5 .4 .6\n", "\ufeff0\t.4 .5  .4 .6 \r\n\r\n", "0 .2 .2 .6 .2 .6 .8 .2 .8"]
)
def test_yolo_layouts_and_spellings_give_one_box(tmp_path, images, labels, named, line):
    photo(tmp_path / images / "a.PNG")
    photo(tmp_path / images / "b.jpg")
    text(tmp_path / images / "._a.PNG", "left by a Mac")
    text(tmp_path / labels / "a.txt", line)
    labelled, empty = read_set(tmp_path / named)
    np.testing.assert_allclose(labelled.boxes_px, [BOX_PX])
    assert empty.boxes_px.shape == (0, 4)


@pytest.mark.parametrize(
    "line", ["0 40 25 40 30", "0 0,4 0,5 0,4 0,6", "0 .4 .5 .4", "0 nan 0 1 1"]
)
def test_a_bad_yolo_line_is_named(tmp_path, line):
    photo(tmp_path / "images/a.jpg")
    text(tmp_path / "labels/a.txt", f"0 .4 .5 .4 .6\n{line}")
    with pytest.raises(VinescanError, match=r"a\.txt, line 2"):
        read_set(tmp_path)


def test_several_classes_need_names(tmp_path):
    photo(tmp_path / "images/a.jpg")
    text(tmp_path / "labels/a.txt", "0 .5 .5 .1 .1\n1 .4 .5 .4 .6")
    with pytest.raises(VinescanError, match="--cluster-class"):
        read_set(tmp_path)
    np.testing.assert_allclose(read_set(tmp_path, ["1"])[0].boxes_px, [BOX_PX])
    text(tmp_path / "data.yaml", "nc: 2\nnames: [grape trunk, Grape_Bunch]")
    np.testing.assert_allclose(read_set(tmp_path)[0].boxes_px, [BOX_PX])


def test_coco_polygons_and_both_run_length_codings_give_one_mask(tmp_path):
    truth = np.zeros((50, 100), bool)
    truth[10:40, 20:60] = True
    packed = {**encode(truth), "counts": encode(truth)["counts"].decode()}
    runs = {"size": [50, 100], "counts": [1010, *[30, 20] * 39, 30, 2010]}
    for segmentation in ([POLYGON_PX], packed, runs):
        coco(tmp_path, {"segmentation": segmentation})
        (example,) = read_set(tmp_path)
        np.testing.assert_array_equal(decode(example.masks[0]), truth)
        np.testing.assert_allclose(example.boxes_px, [BOX_PX])


def test_cvat_points_join_the_masks_of_the_same_image(tmp_path):
    masks = coco(tmp_path, {"bbox": [20, 10, 40, 30], "segmentation": [POLYGON_PX]})
    points = cvat(
        tmp_path, '<points label="x" points="1.5,2;3,4"/><points label="x" points="5,6"/>'
    )
    (example,), (bare,) = read_sets([masks, points])
    assert example.has_every_mask
    assert example.berries_px.tolist() == [[1.5, 2], [3, 4], [5, 6]]
    assert bare.boxes_px is None


@given(arrays(bool, (50, 100)).filter(np.any), st.sampled_from(["cluster", "canopy"]))
def test_a_cvat_mask_comes_back_as_it_was_written(tmp_path_factory, mask, name):
    folder = tmp_path_factory.mktemp("cvat")
    sheet = Sheet(
        photo(folder / "images/a&b.jpg"), 100, 50, [Shape(name, mask=encode(mask))], "blur"
    )
    (folder / "annotations.xml").write_bytes(cvat_xml([sheet], [name]))
    (example,) = read_set(folder)
    np.testing.assert_array_equal(decode(example.canopy or example.masks[0]), mask)
    assert example.class_name == "blur"


def test_a_cvat_mask_runs_along_rows_from_the_background(tmp_path):
    cvat(tmp_path, '<mask label="bunch" rle="1, 3, 2" left="10" top="20" width="3" height="2"/>')
    mask = decode(read_set(tmp_path)[0].masks[0])
    assert np.argwhere(mask).tolist() == [[20, 11], [20, 12], [21, 10]]


def test_class_folders_and_grey_masks(tmp_path):
    photo(tmp_path / "classes/Too Dark/a.jpg")
    photo(tmp_path / "classes/keep/deep/b.jpg")
    assert [e.class_name for e in read_set(tmp_path / "classes")] == ["too_dark", "keep"]
    photo(tmp_path / "leaves/images/a.jpg")
    (tmp_path / "leaves/masks").mkdir()
    Image.fromarray(np.tri(50, 100, dtype=np.uint8)).save(tmp_path / "leaves/masks/a.png")
    assert decode(read_set(tmp_path / "leaves")[0].canopy).sum() == 50 * 51 / 2


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda f: coco(f, {"bbox": [1, 1, 5, 5]}, size=(50, 100)), "resized or rotated"),
        (lambda f: coco(f, {"bbox": [200, 1, 5, 5]}), "off it"),
        (lambda f: coco(f, {"bbox": [1, 1, 5, 5], "image_id": 8}), "without listing it"),
        (lambda f: coco(f, {"segmentation": [[1, 2, 3, 4]]}), "three or more points"),
        (lambda f: (coco(f), shutil.rmtree(f / "images")), "neither beside it"),
        (lambda f: text(f / "a.json", '{"images": ['), "not a COCO file"),
        (lambda f: cvat(f, '<polyline label="x" points="1,2;3,4"/>'), "polyline that cannot"),
        (lambda f: cvat(f, '<box label="x"/>'), "'xtl' is missing"),
        (lambda f: [photo(f / s / "a.jpg") for s in ("train", "val")], "split into parts"),
        (
            lambda f: (photo(f / "images/a.jpg"), text(f / "labels/b.txt", "")),
            "no image of the same",
        ),
        (lambda _: None, "holds no images"),
    ],
)
def test_bad_labels_get_a_message(tmp_path, make, message):
    make(tmp_path)
    with pytest.raises(VinescanError, match=message):
        read_set(tmp_path)


def test_the_public_sets_read_whole(data):
    counts = {"night/val": 426, "wgisd/berries_val.json": 105, "closure/val": 24}
    for name, boxes in counts.items():
        assert sum(len(example.boxes_px) for example in read_set(data / name)) == boxes
    assert sum(len(e.berries_px) for e in read_set(data / "wgisd/berries_val.json")) == 2874
    with pytest.raises(VinescanError, match="split by its"):
        read_set(data / "closure")
