import csv
import json
import math

import numpy as np
import pytest
import shapely

from senolab import InputError, Notice, cad

LIST = {"patient": ["p", "p", "q"], "image": ["a", "b", "c"], "side": ["L", "R", "L"]}
BOX = "image,x0,y0,x1,y1|a,100,200,140,260"


def read_back(result, folder):
    result.save(folder / "out")
    return cad.read_scored(folder / "out/marks.csv", folder / "out/images.csv")


def test_inbreast_boxes_give_its_known_answers(data, tmp_path):
    files = (data / f"inbreast/{name}.csv" for name in ("detected_boxes", "true_boxes", "images"))
    scored = read_back(cad.match(*files), tmp_path)
    for level, area, count in (("patient", 0.973868, 42), ("lesion", 0.889306, 91)):
        result = cad.froc(scored, level=level, resamples=0)
        assert (result.area.value, result.positives) == (pytest.approx(area, abs=1e-6), count)


def test_mias_circles_give_its_labels(data):
    with (data / "mias/candidates.csv").open() as file:
        rows = list(csv.DictReader(file))
    places = {name: [row[name] for row in rows] for name in ("image", "x", "y")}
    result = cad.match(places, data / "mias/lesions.csv", data / "mias/images.csv")
    assert result.marks.label.tolist() == [row["label"] == "1" for row in rows]
    assert result.marks.columns["lesion"].tolist() == [row["lesion"] for row in rows]
    assert len(result.missed) == 62 - 56


def test_a_mark_may_hit_two_lesions_and_a_missed_one_counts(table, tmp_path):
    truth = table("image,x,y,radius|a,50,50,10|a,62,50,10|c,50,50,10|b,,,", "truth.csv")
    marks = table("image,x,y,score|a,58,50,0.9|a,70,50,0.2|b,50,50,0.5|c,58,58,0.4")
    result = cad.match(marks, truth, LIST)
    assert result.marks.columns["lesion"].tolist() == ["a-2", "a-2", "", ""]
    assert result.missed == ["c-1"]
    found = cad.froc(read_back(result, tmp_path), level="lesion", at=[0], resamples=0)
    assert (found.positives, found.sensitivity[0].value) == (3, 2 / 3)


def test_a_detectors_own_class_never_becomes_the_truth(table, tmp_path):
    marks = table("image,x,y,score,Class|a,50,50,0.9,1|c,50,50,0.1,0")
    with pytest.warns(Notice, match="'Class' is left out"):
        cad.match(marks, None, LIST).save(tmp_path / "out")
    assert "label" not in cad.read_candidates(tmp_path / "out/marks.csv").columns


def test_a_side_that_is_not_known_is_no_third_breast(table, tmp_path):
    truth = table("image,lesion,x,y,radius|a,1,50,50,10|b,1,90,50,10", "truth.csv")
    marks = table("image,x,y,score|a,50,50,0.9|c,50,50,0.1")
    scored = read_back(cad.match(marks, truth, LIST | {"side": ["L", "NA", "L"]}), tmp_path)
    with pytest.raises(InputError, match="'side' of each image"):
        cad.froc(scored, level="breast", resamples=0)


def test_one_lesion_in_two_views_counts_once_though_marked_in_one(table, tmp_path):
    truth = table("image,lesion,x,y,radius|a,0,50,50,10|b,0,90,50,10", "truth.csv")
    marks = table("image,x,y,score|a,50,50,0.9|c,50,50,0.1")
    scored = read_back(cad.match(marks, truth, LIST | {"side": ["L"] * 3}), tmp_path)
    counts = {
        level: (result.positives, result.area.value)
        for level in ("lesion", "image", "breast")
        if (result := cad.froc(scored, level=level, resamples=0))
    }
    assert counts == {"lesion": (1, 1), "image": (2, 0.5), "breast": (1, 1)}
    with pytest.raises(InputError, match="both breasts"):
        cad.match(marks, truth, LIST)


@pytest.mark.parametrize(
    "text",
    [
        "image,x0,x1,y0,y1,score|a,100,140,200,260,1",
        "file name,x1,y1,x2,y2,confidence|scans/a.png,100,200,140,260,1",
        "image,left,top,width,height,score|a,100,200,40,60,1",
        "image,x_center,y_center,w,h,score|a,120,230,40,60,1",
    ],
)
def test_each_way_to_write_a_box_means_the_same(table, text):
    assert cad.match(table(text), table(BOX, "t.csv"), LIST, rule="iou:1").marks.label.all()


def circle(x, y, radius):
    return shapely.Point(x, y).buffer(radius, quad_segs=500)


def iou_of(first, second):
    return first.intersection(second).area / first.union(second).area


@pytest.mark.parametrize(
    ("mark", "lesion", "iou"),
    [
        ("x0,y0,x1,y1|a,10,10,30,30", "x0,y0,x1,y1|a,20,15,50,25", 100 / 600),
        ("x,y,r|a,20,20,7", "x,y,r|a,26,23,10", iou_of(circle(20, 20, 7), circle(26, 23, 10))),
        ("x,y,r|a,20,20,5", "x,y,r|a,20,20,10", 1 / 4),
        ("x,y,z,r|a,20,20,20,6", "x,y,z,r|a,20,20,26,6", 5 / 27),
    ],
)
def test_iou_is_that_of_the_shapes(table, mark, lesion, iou):
    files = table(f"image,{mark}"), table(f"image,{lesion}", "t.csv"), LIST
    hits = [cad.match(*files, rule=f"iou:{iou + gap}").marks.label[0] for gap in (-1e-4, 1e-4)]
    assert hits == [True, False]


def test_luna16_files_with_findings_to_ignore(table):
    header = "seriesuid,coordX,coordY,coordZ"
    truth = table(f"{header},diameter_mm|1.3.6,-50,20,-100,8", "truth.csv")
    ignore = table(
        f"{header},diameter_mm|1.3.6,-50,20,-100,30|1.3.6,40,0,0,-1|9.9,5,5,5,4", "i.csv"
    )
    places = ["-50,20,-97", "-50,20,-94", "44,0,0", "46,0,0"]
    marks = table(f"{header},probability|" + "|".join(f"1.3.6,{p},0.5" for p in places))
    result = cad.match(marks, truth, {"seriesuid": ["1.3.6"]}, ignore_near=ignore)
    assert result.marks.columns["x"].tolist() == [-50, 46]
    assert (result.marks.label.tolist(), result.ignored) == ([True, False], 2)


@pytest.mark.parametrize("images", [["a", "b", "c"], ["7", "8", "9"]])
def test_coco_results_take_their_names_from_the_truth_and_crowds_are_ignored(tmp_path, images):
    truth = {
        "images": [{"id": 7 + n, "file_name": f"{name}.png"} for n, name in enumerate("abc")],
        "annotations": [
            {"image_id": 7, "bbox": [100, 200, 40, 60]},
            {"image_id": 8, "bbox": [0, 0, 90, 90], "iscrowd": 1},
        ],
    }
    boxes = [(7, [110, 210, 10, 20]), (8, [10, 10, 10, 10]), (9, [110, 210, 10, 20])]
    found = [{"image_id": image, "bbox": box, "score": 0.5} for image, box in boxes]
    for name, content in (("d.json", found), ("t.json", truth)):
        (tmp_path / name).write_text(json.dumps(content))
    result = cad.match(tmp_path / "d.json", tmp_path / "t.json", LIST | {"image": images})
    assert result.marks.stacked(("x", "y", "label")).tolist() == [[115, 220, 1], [115, 220, 0]]
    assert (result.ignored, result.images.lesions.tolist()) == (1, [1, 0, 0])


NUMBERED = ["1.png", "10.png", "2.png", "3.png"]


def match_numbered(tmp_path, detection, images=NUMBERED, **about_last):
    """A perfect detector on files whose names are the ids of other files."""
    boxes = [[100 * n, 50, 40, 40] for n in range(4)]
    truth = {
        "images": [{"id": n + 1, "file_name": name} for n, name in enumerate(NUMBERED)],
        "annotations": [{"image_id": n + 1, "bbox": box} for n, box in enumerate(boxes)],
    }
    truth["annotations"][-1] |= about_last
    found = [detection(n + 1, name) | {"bbox": boxes[n]} for n, name in enumerate(NUMBERED)]
    for name, content in (
        ("d.json", [one for one in found if one.get("image_id")]),
        ("t.json", truth),
    ):
        (tmp_path / name).write_text(json.dumps(content))
    listed = {"patient": list("pqrs"), "image": images}
    return cad.match(tmp_path / "d.json", tmp_path / "t.json", listed)


@pytest.mark.parametrize(
    ("detection", "images"),
    [
        (lambda number, _: {"image_id": number}, NUMBERED),
        (lambda _, name: {"image_id": int(name[:-4])}, NUMBERED),
        (lambda _, name: {"image_id": int(name[:-4]), "file_name": name}, NUMBERED),
        (lambda _, name: {"image_id": int(name[:-4]), "file_name": name}, [1, 2, 3, 4]),
    ],
)
def test_marks_land_on_their_own_images_whatever_the_ids(tmp_path, detection, images):
    result = match_numbered(tmp_path, detection, images)
    assert (result.marks.patient.tolist(), result.missed) == (list("pqrs"), [])


def test_ids_that_fit_better_as_names_are_refused(tmp_path):
    with pytest.raises(InputError, match="As ids the marks find 1 lesions, and as names 3"):
        match_numbered(tmp_path, lambda _, name: {"image_id": int(name[:-4]) % 10})


def test_a_true_box_to_ignore_is_no_lesion(tmp_path):
    result = match_numbered(tmp_path, lambda number, _: {"image_id": number}, ignore=1)
    assert (result.ignored, result.images.lesions.tolist()) == (1, [1, 1, 1, 0])


def test_matched_marks_keep_their_image_list_wherever_they_are_saved(table, tmp_path):
    truth = table("image,x,y,radius|a,50,50,10|c,50,50,10", "truth.csv")
    listed = {"patient": list("pqr"), "image": list("abc")}
    cad.match(table("image,x,y,score|a,50,50,0.9|b,9,9,0.1"), truth, listed).save(tmp_path / "m")
    marks = cad.read_candidates(tmp_path / "m/marks.csv")
    marks.save(tmp_path / "later/scored.csv")
    marks.take(np.array([0])).save(tmp_path / "fold.csv")

    def sensitivity(name):
        return cad.froc(cad.read_scored(tmp_path / name), at=[1], resamples=0).sensitivity[1].value

    assert sensitivity("m/marks.csv") == sensitivity("later/scored.csv") == 0.5
    with pytest.raises(InputError, match=r"other patients than were matched.*--image-list"):
        sensitivity("fold.csv")
    (tmp_path / "m/images.csv").unlink()
    with pytest.raises(InputError, match=r"is not there.*--image-list"):
        sensitivity("m/marks.csv")


def test_coco_results_without_a_truth_take_their_names_from_the_list(tmp_path):
    found = [{"image_id": image, "bbox": [10, 10, 5, 5], "score": 0.5} for image in (9, 7)]
    (path := tmp_path / "d.json").write_text(json.dumps(found))
    with pytest.raises(InputError, match="Add a column 'coco_id'"):
        cad.match(path, None, LIST)
    with pytest.raises(InputError, match="coco_id '7' is listed twice"):
        cad.match(path, None, LIST | {"coco_id": [7, 7, 9]})
    marks = cad.match(path, None, LIST | {"coco_id": [7, 8, 9]}).marks
    assert marks.columns["image"].tolist() == ["c", "a"]


@pytest.mark.parametrize(
    ("marks", "truth", "message"),
    [
        ("image,x,y|A,120,230", BOX, "'A' differs from 'a' in case"),
        ("image,x,y|17,120,230", BOX, "No id meets"),
        ("image,x,y|a,120,230", f"{BOX}|z,1,2,30,40", "--listed-only"),
        ("patient,image,x,y|q,a,120,230", BOX, "of patient 'q'"),
        ("image,x,y|a,230,120|b,230,120", f"{BOX}|b,100,200,140,260", "x and y seem to be swapped"),
        ("image,x0,y0,x1,y1|a,0.1,0.2,0.14,0.26", BOX, "fractions"),
        ("image,x0,y0,x1,y1|a,0.1,0.2,0.14,0.26|a,5,5,50,50", BOX, "fractions"),
        ("image,x0,y0,x1,y1|a,100,200,40,60", BOX, "row 2: x1 '40' is less than x0"),
        ("image,x,y,width,height|a,100,200,40,60", BOX, "corner or its centre"),
        ("image,x,y|a,120,", BOX, "row 2: y is blank"),
        ("image,x,y,score|a,120,230,", BOX, "row 2: score is blank"),
        ("image,x,y,z|a,120,230,4", BOX, "has z"),
        ("image,x,y|a,120,230", "image,x,y|a,120,230", "has no size"),
        ("image,x mm,y mm|a,120,230", "image,x px,y px,r|a,120,230,9", "one unit"),
    ],
)
def test_a_refusal_names_the_cause(table, marks, truth, message):
    with pytest.raises(InputError, match=message):
        cad.match(table(marks), table(truth, "truth.csv"), LIST)


def test_of_several_misreadings_the_one_that_finds_most_is_named():
    names, rng = [f"image{number}" for number in range(40)], np.random.default_rng(0)
    x, y = rng.uniform(40, 900, 40), np.linspace(40, 900, 40)
    listed = {"patient": names, "image": names}
    truth = {"image": names, "x0": x, "y0": y, "x1": x + 60, "y1": y + 60}
    # Taken as centres, these corners lie in the lesions too, but only in half of them.
    inset = np.arange(40) % 2 * 4 - 2
    far = {"image": names, "x0": x + inset, "y0": y + 2, "width": x + 58, "height": y + 58}
    with pytest.raises(InputError, match="the far corner"):
        cad.match(far, truth, listed)
    with pytest.raises(InputError, match="y seems to count from the bottom"):
        cad.match({"image": names, "x": x + 30, "y": 970 - y}, truth, listed)


def test_one_fold_is_judged_by_its_own_lesions(table):
    truth = table(f"{BOX}|z,1,2,30,40", "truth.csv")
    with pytest.warns(Notice, match="1 row.s. are left out"):
        result = cad.match(table("image,x,y,score|a,120,230,1"), truth, LIST, listed_only=True)
    assert result.to_json()["lesions"] == 1


def test_the_truth_leaves_no_feature_in_the_marks(table, tmp_path):
    marks = table("image,x0,y0,x1,y1,score,label,f1|a,100,200,140,260,1,7,5|b,9,9,20,20,inf,7,6")
    cad.match(marks, table(BOX, "t.csv"), LIST).save(tmp_path / "out")
    read = cad.read_candidates(tmp_path / "out/marks.csv")
    assert read.feature_names == ("box_width", "box_height", "f1")
    assert (read.label.tolist(), read.score.tolist()) == ([True, False], [1, math.inf])
    assert np.array_equal(read.columns["side"], ["L", "R"])


def test_lesions_whose_ids_are_missing_stay_apart(table):
    truth = table("image,lesion,x,y,radius|a,NA,50,50,10|a,NA,90,50,10", "truth.csv")
    assert cad.match(table("image,x,y,score|a,50,50,0.9"), truth, LIST).missed == ["a-2"]


def test_one_id_for_two_findings_of_an_image_is_pointed_out(table):
    truth = table("image,finding,x,y,radius|a,mass,50,50,10|a,mass,90,50,10", "truth.csv")
    with pytest.warns(Notice, match=r"share an id within an image.*'mass'"):
        cad.match(table("image,x,y,score|a,50,50,0.9"), truth, LIST)


def test_marks_have_the_same_features_with_and_without_truth(table, tmp_path):
    marks = table("image,x0,y0,x1,y1,score,class,size|a,10,10,30,30,0.9,1,5", "marks.csv")
    listed = table("patient,image|p,a", "listed.csv")
    for truth in (table("image,x0,y0,x1,y1|a,10,10,30,30", "truth.csv"), None):
        cad.match(marks, truth, listed).save(tmp_path / "out")
        features = cad.read_candidates(tmp_path / "out/marks.csv").feature_names
        assert "size" in features and "class" not in features
