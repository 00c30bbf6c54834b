import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from picture_sets import as_new, fill, load, save, strokes
from PIL import ExifTags, Image, ImageOps

from briskfit import UserError
from briskfit.data.pictures import decode as decoding
from briskfit.data.pictures.decode import Form, decode, glance
from briskfit.data.pictures.look import Look

GREY = np.repeat(np.array([[0, 80, 160, 255]], np.uint8), 6, axis=0)


def test_every_kind_of_picture_decodes_to_the_same_pixels():
    save("palette.gif", Image.fromarray(GREY).convert("P"))
    save("cmyk.tiff", Image.fromarray(GREY).convert("CMYK"))
    save("deep.png", GREY.astype(np.uint16) * 257)
    save("fractions.tiff", GREY.astype(np.float32) / 255)
    save("black ink.png", np.dstack([0 * GREY] * 3 + [255 - GREY]))
    save("white ink.png", np.dstack([0 * GREY + 255] * 3 + [GREY]))
    for path in Path().iterdir():
        np.testing.assert_array_equal(
            decode(str(path), Form((6, 4))), [GREY] * 3, err_msg=path.name
        )


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tiff", "a.webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_upright_as_pillow_would(name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    save(name, np.dstack([np.arange(24, dtype=np.uint8).reshape(6, 4) * 10] * 3), exif=exif)
    with Image.open(name) as image:
        upright = np.asarray(ImageOps.exif_transpose(image)).transpose(2, 0, 1)
    assert glance(name)[0] == upright.shape[1:]
    np.testing.assert_array_equal(decode(name, Form(upright.shape[1:])), upright)


def test_a_badly_typed_tag_does_not_matter():
    orientation = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack("<HHI4s", 0x011A, 2, 3, b"72\0")
    tags = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + orientation + resolution_as_text + bytes(4)
    save("typed.png", np.rot90(GREY), exif=tags)
    save("torn.png", GREY, exif=b"Exif\0\0nonsense")
    for name in ("typed.png", "torn.png"):
        np.testing.assert_array_equal(decode(name, Form((6, 4), 1))[0], GREY)


def test_heic_is_read():
    pytest.importorskip("pillow_heif")
    decoding.formats()
    save("phone.heic", np.full((64, 64, 3), 200, np.uint8))
    assert abs(decode("phone.heic", Form((8, 8))).mean() - 200) < 3


def test_heic_is_named_with_the_way_to_read_it(monkeypatch):
    monkeypatch.setattr(decoding, "formats", lambda: ("PNG",))
    monkeypatch.setattr("briskfit.data.pictures.folders.suffixes", lambda: {".png", ".heic"})
    fill("set/a", "set/b")
    Path("set/a/phone.HEIC").write_bytes(b"\0\0\0\x18ftypheic")
    assert "phone.HEIC. HEIC needs the extra heic" in load("set").notes[1]


DEPTHS = {
    "kelvin": lambda x: (280 + x / 255 * 40).astype(np.float32),
    "dim": lambda x: (x / 255 * 120).round().astype(np.uint16),
    "12 bits": lambda x: (x / 255 * 4095).round().astype(np.uint16),
    "over one": lambda x: (x / 255 * 1.12).astype(np.float32),
    "signed": lambda x: x.astype(np.int32) * 100_000 - 9_000_000,
}


@pytest.mark.parametrize("deepen", DEPTHS.values(), ids=DEPTHS)
def test_deep_pictures_share_one_scale_in_files_and_in_memory(deepen):
    pictures, labels = strokes(20)
    pictures[:10] //= 2  # which a scale for each picture would undo
    for at, picture in enumerate(deepen(pictures)):
        save(f"set/{at // 10}/{at:02}.tif", picture)
    for dataset in (load("set"), load((deepen(pictures), labels))):
        assert abs(dataset.inputs[:, 0].astype(int) - pictures).max() <= 1
        for new in ("set/0/03.tif", deepen(pictures)[3], Image.open("set/0/03.tif").copy()):
            np.testing.assert_array_equal(as_new(new, dataset), dataset.inputs[3:4])


def test_the_scale_ignores_marks_for_no_data_and_test_pictures():
    pictures, _ = strokes(24)
    kelvin = DEPTHS["kelvin"](pictures)
    kelvin[:, 0, :4] = [-9999, np.nan, np.inf, 65535]
    kelvin[20:] += 30
    for at, picture in enumerate(kelvin):
        save(f"set/{'train' if at < 20 else 'test'}/{at % 2}/{at}.tif", picture)
    dataset = load("set")
    assert (dataset.schema.look.black, dataset.schema.look.white) == (280, 320)
    with pytest.raises(UserError, match="trained on pictures from 280 to 320"):
        as_new(kelvin - 273, dataset)


def write_deep_colour_png(path, values):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    header = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    body = chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + body)


def test_colour_of_ten_bits_keeps_its_levels():
    values = np.random.default_rng(0).integers(0, 1024, (12, 6, 6, 3))
    for at, picture in enumerate(values):
        write_deep_colour_png(f"set/{at // 6}/{at:02}.png", picture)
    expected = values.transpose(0, 3, 1, 2) / 1023 * 255
    np.testing.assert_allclose(load("set").inputs, expected, atol=0.51)


@pytest.mark.parametrize(("kind", "sample_format"), [("<f8", 3), ("<u4", 1)])
def test_tiffs_as_numpy_users_write_them(kind, sample_format):
    values = (GREY * 16e6).astype(kind)
    tags = {256: 4, 257: 6, 258: 8 * values.itemsize, 262: 1, 273: 8, 279: values.nbytes}
    entries = [struct.pack("<HHIHxx", tag, 3, 1, value) for tag, value in tags.items()]
    directory = b"\7\0" + b"".join(entries) + struct.pack("<HHIH6x", 339, 3, 1, sample_format)
    header = b"II*\0" + struct.pack("<I", 8 + values.nbytes)
    Path("a.tif").write_bytes(header + values.tobytes() + directory)
    np.testing.assert_array_equal(decode("a.tif", Form((6, 4), 1, Look(0, 255 * 16e6)))[0], GREY)


def test_bytes_may_come_in_any_type_and_order():
    pictures = np.random.default_rng(0).integers(0, 256, (12, 6, 6, 3), np.uint8)
    planes, labels = pictures.transpose(0, 3, 1, 2), np.arange(12) % 2
    kinds = (pictures, pictures.astype(int), pictures / 255, planes.astype(np.float32))
    for training in kinds:
        dataset = load((training, labels))
        np.testing.assert_array_equal(dataset.inputs, planes)
        for new in (pictures, pictures / 255, planes, list(pictures)):
            np.testing.assert_array_equal(as_new(new, dataset), planes)
