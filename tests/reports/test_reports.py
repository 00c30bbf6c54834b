import base64
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import bird_table, snapshot

import briskfit
from briskfit import figures

HOSTILE = "<script>alert(1)</script>"


def figure_texts(page):
    drawings = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    roots = [ElementTree.fromstring(base64.b64decode(drawing)) for drawing in drawings]
    return ["".join(node.itertext()) for root in roots for node in root.iterfind(".//{*}text")]


@pytest.fixture
def hostile_run():
    frame = (
        bird_table()
        .replace({"Adelie": HOSTILE, "Gentoo": r"$\oops$"})
        .rename(columns={"beak": "<b>$x^$", "id": "<i> id"})
    )
    return briskfit.train("epochs=2", "runs_dir=<u>runs", data=frame)


def test_a_tables_report_keeps_users_text_as_text(hostile_run):
    before = snapshot(hostile_run.path)
    page = briskfit.report(hostile_run).read_text()
    assert snapshot(hostile_run.path) == before
    assert page.index("test accuracy") < page.index("Learning curves") < page.index("To reproduce")
    assert all(
        heading in page
        for heading in ("Calibration", "Which columns mattered", "Most confident mistakes")
    )
    assert "&lt;i&gt; id" in page
    assert not re.search(r"<script|<b>\$|<i>|<u>|https?://", page + hostile_run._repr_html_())
    assert {r"$\oops$", "<b>$x^$"} <= set(figure_texts(page))


@pytest.mark.parametrize("model", ["convnet6", "resnet"])
def test_a_conv_nets_report_shows_its_insides_without_the_data(cli, monkeypatch, model):
    run = briskfit.train("data=fashion_mnist", f"model={model}", "max_steps=1")
    monkeypatch.setattr("briskfit.data.sources._read", None)
    assert cli("report", run.path, "-o", "page.html").code == 0
    page = Path("page.html").read_text()
    assert "First filters" in page
    assert any(text.startswith("convolution 3") for text in figure_texts(page))
    assert any(text.startswith("said ") for text in figure_texts(page))


def test_a_hundred_classes_stay_readable():
    random = np.random.default_rng(0)
    run = briskfit.train("epochs=1", data=(random.normal(size=(1000, 4)), np.arange(1000) % 100))
    (axes,) = figures.confusion_matrix(run).axes
    assert (len(axes.get_xticks()), axes.get_title()) == (20, "The 20 most confused of 100 classes")


def test_a_folders_report_shows_each_setting_that_varied(cli):
    cli(
        "train",
        "-m",
        "epochs=5",
        "optimizer=sgd",
        "optimizer.lr=0.001,0.1,1e30",
        "model.activations=relu,tanh",
    )
    page = briskfit.report("runs").read_text()
    assert re.findall(r'alt="([^"]+)"', page) == ["model.activations", "optimizer.lr"]
    assert (page.count("<tr>"), "failed" in page) == (7, True)
    assert len(figures.leaderboard("runs").axes[0].get_yticks()) == page.count('class="bar"')
    assert "is failed" in briskfit.report(briskfit.compare()[-1]["path"]).read_text()


PROBE = """<iframe src="page.html" width="360" style="border: 0" onload="
  const page = this.contentDocument;
  document.title = [page.documentElement.scrollWidth <= 360, page.scripts.length,
                    [...page.images].filter(image => image.naturalWidth > 0).length]"></iframe>"""


def test_the_page_fits_a_phone_in_a_real_browser(hostile_run, tmp_path):
    browser = (
        shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium")
    )
    briskfit.report(hostile_run, "page.html")
    Path("probe.html").write_text(PROBE)
    flags = (
        "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    )
    flags += " disable-component-update allow-file-access-from-files dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    command += [f"--user-data-dir={tmp_path / 'profile'}", Path("probe.html").absolute().as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<title>true,0,7</title>" in shown
