import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from tests.support.results import read_csv
from vinescan.errors import VinescanError
from vinescan.leaf import DISEASES, GRADES
from vinescan.leaf.advice import read_advice
from vinescan.leaf.colours import blended
from vinescan.leaf.diagnosis import Diagnoser
from vinescan.perception.images import DecodedPicture, open_photo, read_photo


@pytest.fixture(scope="module")
def diagnoser():
    return Diagnoser()


@pytest.fixture(scope="module")
def photos(data):
    return {name: sorted((data / "leaves/val" / name).iterdir())[0] for name in DISEASES}


def save_as_a_phone_would(source, target, place):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2026:07:14 08:30:00"}
    exif[ExifTags.IFD.GPSInfo] = place
    Image.open(source).resize((1200, 1200)).rotate(90).save(target, exif=exif, quality=92)


def test_each_photo_gets_one_line_in_order(vinescan, photos, data, tmp_path):
    (tmp_path / "cut.jpg").write_bytes(photos["esca"].read_bytes()[:3000])
    scene = sorted((data / "day/val/images").iterdir())[0]
    paths = [*photos.values(), scene, tmp_path / "cut.jpg"]
    result = vinescan("leaf", *paths, "--json", succeeds=False)
    *known, far, cut = map(json.loads, result.stdout.splitlines())
    assert [leaf["disease"] for leaf in known] == list(DISEASES)
    assert [leaf["severity_pct"] > 1 for leaf in known] == [True, True, True, False]
    assert all(len(leaf["descriptors"]) == 8 and leaf["advice"] for leaf in known)
    assert (far["disease"], far["severity_pct"]) == ("unknown", None)
    analysed = json.loads(vinescan("analyze", scene, "--json").stdout)
    assert far["canopy_pct"] == pytest.approx(analysed["canopy_pct"], abs=2)
    assert "corrupt" in cut["error"]
    assert "cut.jpg" in result.stderr


def test_severity_is_a_share_of_the_leaf_and_not_of_the_photo(diagnoser, photos):
    rgb = read_photo(photos["esca"]).rgb()
    wide = cv2.copyMakeBorder(rgb, 60, 140, 250, 90, cv2.BORDER_REPLICATE)
    near, far = (diagnoser.diagnose(DecodedPicture(each)) for each in (rgb, wide))
    assert far.disease == "esca"
    assert far.severity_pct == pytest.approx(near.severity_pct, rel=0.2)
    covers = [diagnoser.canopy_mask(each).mean() for each in (near, far)]
    assert covers[0] > 2.5 * covers[1] > 0.1


def test_painted_lesions_raise_severity_by_their_area(diagnoser, photos):
    rgb = read_photo(photos["black_rot"]).rgb().copy()
    before = diagnoser.diagnose(DecodedPicture(rgb.copy())).leaf
    spots = np.zeros(rgb.shape[:2], np.uint8)
    for centre in ((100, 110), (150, 105), (128, 70), (90, 150), (165, 150)):
        cv2.circle(spots, centre, 11, (1,), cv2.FILLED)
    rgb[spots > 0] = (125, 70, 50)
    outline, old = (before.in_picture(mask, rgb.shape) for mask in before[2:])
    painted_pct = 100 * ((spots > 0) & outline & ~old).sum() / outline.sum()
    after = diagnoser.diagnose(DecodedPicture(rgb)).leaf
    assert after.severity_pct - before.severity_pct == pytest.approx(painted_pct, rel=0.35)


@pytest.mark.parametrize("shape", [(1, 1), (40, 40), (2000, 3), (300, 400)])
def test_plain_green_of_any_shape_is_unknown(diagnoser, shape):
    green = DecodedPicture(np.full((*shape, 3), (60, 130, 50), np.uint8))
    diagnosis = diagnoser.diagnose(green)
    assert (diagnosis.disease, diagnosis.unknown_reason) == ("unknown", "not_a_leaf_close_up")
    assert diagnoser.canopy_mask(diagnosis).shape == diagnosis.rgb.shape[:2]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_turned_as_pillow_turns_them(photos, tmp_path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.open(photos["esca"]).resize((320, 200)).save(tmp_path / "a.jpg", exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg")), int)
    picture = open_photo((tmp_path / "a.jpg").read_bytes())
    assert (picture.height_px, picture.width_px) == expected.shape[:2]
    assert np.abs(picture.rgb() - expected).mean() < 1


def test_a_folder_gives_a_table_overlays_and_a_layer(vinescan, photos, tmp_path):
    (tmp_path / "walk/north").mkdir(parents=True)
    south_west = {1: "S", 2: (34.0, 36.0, 18.0), 3: "W", 4: (68.0, 19.0, 48.0)}
    save_as_a_phone_would(photos["esca"], tmp_path / "walk/=IMG_1.JPG", south_west)
    no_fix = {1: "N", 2: (0.0, 0.0, 0.0), 3: "E", 4: (0.0, 0.0, 0.0)}
    save_as_a_phone_would(photos["healthy"], tmp_path / "walk/north/=IMG_1.JPG", no_fix)
    shutil.copy(photos["esca"], tmp_path / "walk/._IMG_1.JPG")
    result = vinescan("leaf", ".", "--out", "out", cwd=tmp_path / "walk")
    assert "1 of 2 photos have a position" in result.stderr
    vinescan("leaf", ".", "--out", "out", cwd=tmp_path / "walk", succeeds=False)
    vinescan("leaf", ".", "--out", "out", "--overwrite", cwd=tmp_path / "walk")
    out = tmp_path / "walk/out"
    rows = read_csv(out / "leaves.csv")
    assert [(row["image"], row["disease"]) for row in rows] == [
        ("'=IMG_1.JPG", "esca"),
        ("north/=IMG_1.JPG", "healthy"),
    ]
    (feature,) = json.loads((out / "leaves.geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"] == [-68.33, -34.605]
    assert feature["properties"]["taken"] == "2026-07-14T08:30:00"
    assert len(list(out.glob("*.overlay*.jpg"))) == 2


def test_advice_follows_disease_grade_and_canopy():
    advice = read_advice()
    for disease in DISEASES[:3]:
        said = {g: advice.for_leaf(disease, g, "", 50) for g in GRADES}
        assert said["mild"] != said["critical"]
        assert all("laboratory" in " ".join(lines) for lines in said.values())
        assert advice.for_leaf(disease, "mild", "", 20) != advice.for_leaf(disease, "mild", "", 90)
    assert "Mildews" in " ".join(advice.for_leaf("healthy", None, "", 50))


def test_advice_of_your_own_is_read_as_typed(tmp_path):
    path = tmp_path / "advice.yaml"
    path.write_text("rules:\n- {disease: 'Black Rot, Esca', say: Call Ana.}\n- {say: Always.}")
    assert read_advice(path).for_leaf("esca", "mild", "", 50) == ["Call Ana.", "Always."]
    assert read_advice(path).for_leaf("healthy", None, "", 50) == ["Always."]
    path.write_text("rules:\n- {disease: mildew, say: x}")
    with pytest.raises(VinescanError, match="'mildew' is not one of"):
        read_advice(path)


def test_the_blend_is_the_papers():
    mixed = blended(np.array([1.0, 0, 0, 0]), np.array([0, 1.0, 0, 0]))
    np.testing.assert_allclose(mixed, [0.55, 0.45, 0, 0])
