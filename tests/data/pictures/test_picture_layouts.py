import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from picture_sets import examples, fill, labels_of, load

from briskfit import UserError
from briskfit.data.pictures.layout import places
from briskfit.data.splits import member_splits
from briskfit.settings import Data


def folders_of(dataset, rows):
    return {origin.rpartition("/")[0] for origin in dataset.origins[rows]}


@pytest.mark.parametrize(
    ("training", "testing", "unlabelled"),
    [
        ("train/{}", "test/{}", "single_prediction"),
        ("train/{}", "val/{}", "test"),
        ("train/{}", "valid/{}", "test/unknown"),
        ("{}/train", "{}/test", "unlabelled"),
        ("{}", "test/{}", "unlabeled"),
        ("data/v2/TrainImages/{}", "data/v2/TestImages/{}", "samples"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}", "seg_pred/seg_pred"),
        ("train/photos/{}", "test/all/{}", "extra/more"),
        ("{}_train", "{}_test", "to_predict"),
    ],
)
def test_parts_are_never_classes(training, testing, unlabelled):
    train, test = ({pattern.format(c) for c in ("cat", "dog")} for pattern in (training, testing))
    fill(*(f"set/{folder}" for folder in (*train, *test, unlabelled)))
    dataset = load("set")
    assert dataset.schema.classes == ["cat", "dog"]
    assert (len(dataset.test_rows), folders_of(dataset, dataset.test_rows)) == (12, test)
    assert folders_of(dataset, dataset.training_part) == train
    assert any(unlabelled in note for note in dataset.notes)
    assert examples("set", dataset).origins.tolist() == dataset.origins[dataset.test_rows].tolist()


@pytest.mark.parametrize(
    "classes",
    [("bus", "train"), ("invalid", "valid"), ("bullet_train", "test_tube"), ("a_test", "b_test")],
)
@pytest.mark.parametrize("parts", [("",), ("train", "test")])
def test_a_class_may_sound_like_a_part(classes, parts):
    fill(*(f"set/{part}/{name}" for part in parts for name in classes))
    dataset = load("set")
    assert (dataset.schema.classes, len(dataset.labels)) == (list(classes), 12 * len(parts))


@given(
    st.lists(st.sampled_from(["archive", "data", "v2", "my set"]), max_size=3),
    st.sets(st.sampled_from(["cat", "0", "Über", "test_tube", "a b"]), min_size=2),
    st.sampled_from(["{}", "{}_set", "{}2017", "xray-{}"]),
    st.booleans(),
)
def test_wrappers_and_the_order_of_part_and_class_do_not_matter(above, classes, style, is_first):
    expected = {
        (*above, *(style.format(part), name)[:: 1 if is_first else -1]): (part, (name,))
        for part in ("train", "val", "test")
        for name in classes
    }
    assert places(expected) == expected


def test_flat_parts_without_labels_are_refused_or_left_out():
    fill("set/train", "set/test")
    with pytest.raises(UserError, match=r"data\.labels"):
        load("set")
    fill("other/cat", "other/dog", "other/test1")
    assert load("other").schema.classes == ["cat", "dog"]


@pytest.mark.parametrize(("folds", "fraction"), [(1, None), (1, 0.5), (3, None)])
def test_a_lone_val_folder_is_the_test_part_whole(folds, fraction):
    fill("set/train/a", "set/train/b", "set/val/a", "set/val/b")
    dataset = load("set", val_fraction=fraction)
    assert dataset.test_rows.tolist() == list(range(12, 24))
    for split in member_splits(dataset, Data("images", val_fraction=fraction), folds):
        assert len(split.val)
        assert sorted([*split.train, *split.val]) == list(range(12))


def test_settings_do_not_cut_the_users_split():
    fill("set/train/a", "set/train/b", "set/val/a", "set/val/b")
    with pytest.raises(UserError, match="own test rows"):
        load("set", test_fraction=0.3)
    assert len(load("set", test_fraction=0).val_rows) == 12
    fill("set/test/a", "set/test/b")
    with pytest.raises(UserError, match="own validation"):
        load("set", val_fraction=0.3)


def test_a_run_of_format_1_keeps_its_split():
    fill("set/train/a", "set/train/b", "set/val/a", "set/val/b")
    dataset = load("set", format=1)
    assert folders_of(dataset, dataset.test_rows) & {"train/a", "train/b"}


def test_labels_match_across_parts_and_the_test_part_adds_no_class():
    fill("set/train/Cat", "set/train/Dog", "set/test/CAT", "set/test/fox")
    dataset = load("set")
    assert dataset.schema.classes == ["Cat", "Dog"]
    assert dataset.labels[dataset.test_rows].tolist() == [0] * 6 + [2] * 6
    shutil.rmtree("set/test/CAT")
    with pytest.raises(UserError, match="share no class"):
        load("set")


def test_true_is_one_in_every_part():
    fill("set/train/0", "set/train/1", "set/val/False", "set/val/True", "set/test/true")
    dataset = load("set")
    assert dataset.schema.classes == ["0", "1"]
    assert dataset.labels[dataset.val_rows].tolist() == [0] * 6 + [1] * 6
    assert dataset.labels[dataset.test_rows].tolist() == [1] * 6


def test_the_level_of_nested_folders_is_said_and_can_be_chosen():
    fill("set/Fruit/Apple/Gala", "set/Fruit/Apple/Fuji", "set/Fruit/Kiwi", "set/Veg/Leek")
    top = load("set")
    assert top.schema.classes == ["Fruit", "Veg"]
    assert "level 1 (Fruit, Veg); data.level=2 gives 3" in top.notes[1]
    assert load("set", level=2).schema.classes == ["Apple", "Kiwi", "Leek"]
    finest = load("set", level=-1)
    assert finest.schema.classes == ["Fuji", "Gala", "Kiwi", "Leek"]
    assert set(examples("set/Fruit", finest).labels) == {"Fuji", "Gala", "Kiwi"}
    with pytest.raises(UserError, match="3 deep"):
        load("set", level=4)


def test_a_link_back_up_is_not_followed():
    fill("set/a", "set/b")
    Path("set/a/up").symlink_to(Path("set").absolute())
    assert len(load("set").labels) == 12


KINDS = ["flat", "tall"] * 6


def table(path, header, row, kinds=KINDS):
    lines = [header] * bool(header) + [row.format(n=n, kind=k) for n, k in enumerate(kinds)]
    Path(path).write_text("\n".join(lines) + "\n")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("file,label", "{n}.png,{kind}"),
        ("", "{n}.png,{kind}"),
        ("shape;id", "{kind};00{n}"),
        (",image,width,class", "{n},C:\\old\\train\\{n}.PNG,6{n},{kind}"),
        ("image,shape", "./train/{n}.jpg,{kind}"),
    ],
)
def test_labels_are_found_in_a_table(header, row):
    fill("set/train", "set/test", count=12)
    table("set/labels.csv", header, row)
    table("set/sample_submission.csv", "file,label", "test/{n}.png,flat")
    Path("set/README.txt").write_text("Twelve bars.\n")
    dataset = load("set")
    assert labels_of(dataset) == {f"train/{n}.png": kind for n, kind in enumerate(KINDS)}
    assert "Passed over, as they have no class: test/ (12)." in dataset.notes


def test_each_part_may_have_its_table():
    fill("set/train", "set/test", count=12)
    table("set/train.csv", "id,label", "{n},{kind}")
    table("set/test.csv", "id,label", "{n},{kind}", ["TALL"] * 12)
    dataset = load("set")
    assert dataset.labels[dataset.test_rows].tolist() == [1] * 12
    assert examples("set", dataset).labels == ["TALL"] * 12
    assert len(load("set/train.csv").labels) == 12


def test_a_table_may_tell_the_parts_and_tick_the_classes():
    fill("set", count=16)
    rows = [f"{n}.png,{n % 2},{1 - n % 2},{'test' if n > 11 else 'train'}" for n in range(16)]
    Path("marks.csv").write_text("\n".join(["file,odd,even,split", *rows]))
    dataset = load("set", labels="marks.csv")
    assert labels_of(dataset) == {f"{n}.png": ["even", "odd"][n % 2] for n in range(16)}
    assert dataset.origins[dataset.test_rows].tolist() == [f"{n}.png" for n in range(12, 16)]


def test_lists_of_files_split_folders_of_classes():
    fill("set/cat", "set/dog", count=8)
    Path("set/test.txt").write_text("cat/0\ncat/5\ndog/2\n")
    dataset = load("set")
    assert dataset.origins[dataset.test_rows].tolist() == ["cat/0.png", "cat/5.png", "dog/2.png"]


def test_the_training_table_does_not_label_test_pictures_of_the_same_names():
    fill("learn", "exam", count=12)
    table("labels.csv", "file,label", "{n}.png,{kind}")
    with pytest.raises(UserError, match="exam holds no"):
        load("learn", labels="labels.csv", test_path="exam")
    table("labels.csv", "file,label", "learn/{n}.png,{kind}\nexam/{n}.png,tall")
    dataset = load("learn", labels="labels.csv", test_path="exam")
    assert dataset.labels[dataset.test_rows].tolist() == [1] * 12


def test_doubts_about_a_table_name_the_setting():
    fill("set/images", count=12)
    table("set/about.csv", "file,shape,again", "{n}.png,{kind},{kind}er")
    with pytest.raises(UserError, match=r"data\.target=shape or data\.target=again"):
        load("set")
    assert load("set", target="again").schema.classes == ["flater", "taller"]
    table("set/about.csv", "file,label", "{n}.png,{kind}\n0.png,flat\n1.png,flat")
    with pytest.raises(UserError, match="A picture has one class"):
        load("set")


def test_folders_and_a_table_that_disagree_need_a_choice():
    fill("set/part_1", "set/part_2", count=12)
    table("set/about.csv", "file,label", "part_1/{n}.png,{kind}\npart_2/{n}.png,{kind}")
    with pytest.raises(UserError, match="give different classes"):
        load("set")
    assert load("set", labels="set/about.csv").schema.classes == ["flat", "tall"]
    assert load("set", level=1).schema.classes == ["part_1", "part_2"]


@pytest.mark.parametrize(
    ("column", "group", "is_kept_whole"),
    [
        ("lesion_id", None, True),
        ("Patient", None, True),
        ("farm", "farm", True),
        ("farm", None, False),
        ("lesion_id", "none", False),
    ],
)
def test_the_pictures_of_one_patient_stay_on_one_side(column, group, is_kept_whole):
    fill(*(f"set/part_{number}" for number in range(12)))
    paths = sorted(path.relative_to("set").as_posix() for path in Path("set").rglob("*.*"))
    owner = {path: at // 3 for at, path in enumerate(paths)}
    rows = "".join(f"{path},P{own},{'ab'[own % 2]}\n" for path, own in owner.items())
    Path("set/meta.csv").write_text(f"image,{column},dx\n{rows}")
    dataset = load("set", target="dx", group=group)
    (split,) = member_splits(dataset, Data("images"))
    parts = [
        {owner[origin] for origin in dataset.origins[rows]}
        for rows in (split.train, split.val, dataset.test_rows)
    ]
    assert all(parts)
    assert (sum(map(len, parts)) == len(paths) // 3) == is_kept_whole
    with pytest.raises(UserError, match="no table that names the pictures has this column"):
        load("set", target="dx", group="ward")


def test_patients_on_both_sides_of_the_users_split_are_counted():
    fill(*(f"set/{part}/{name}" for part in ("train", "test") for name in ("cat", "dog")))
    paths = sorted(path.relative_to("set").as_posix() for path in Path("set").rglob("*.*"))
    rows = "".join(f"{path},{['', 'P1', 'P2'][at % 3]}\n" for at, path in enumerate(paths))
    Path("set/meta.csv").write_text(f"image,patient\n{rows}")
    notes = load("set", group="patient").notes
    assert any("share 2 values of patient" in note for note in notes)
    for part in ("train", "test"):
        Path(f"set/{part}/meta.csv").write_text(f"image,patient\n{rows}".replace(f"{part}/", ""))
    notes = load("set/train", test_path="set/test", group="patient").notes
    assert any("share 2 values of patient" in note for note in notes)
