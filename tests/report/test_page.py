import itertools
import pickle
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from prosodykit import ProsodyError, __version__
from prosodykit.estimation import from_losses
from prosodykit.report import save_figures, save_report
from prosodykit.report.estimate.items import most_helped, ranges, trend
from prosodykit.report.estimate.sections import estimate_layout, methods, print_estimate
from prosodykit.report.figures.canvas import GREEN, ORANGE, RED, SKY
from prosodykit.results.estimate import Result
from prosodykit.results.statistics import ARMS, Losses


def given_losses(entropy):
    return from_losses({arm: [h * 0.9, h * 1.1] * 20 for arm, h in entropy.items()}, losses_unit="bits")


def test_a_browser_shows_the_numbers_and_users_words_as_text(result, odd, visit, tmp_path):
    save_report(result, tmp_path / "report.html")
    page = visit(tmp_path / "report.html")
    assert page.title() == f"What prosody tells about {odd}"
    assert page.locator("b, script, img, link").count() == 0
    for key, found in result.information.items():
        row = page.locator("tr", has=page.get_by_role("cell", name=f"I({key})", exact=True))
        assert f"{found.low:.3f} to {found.high:.3f}" in row.inner_text()
    figures = {figure.get_attribute("data-name"): figure for figure in page.locator("figure").all()}
    assert list(figures) == ["areas", "features", "by", "length"]
    assert odd in figures["by"].locator("text").all_text_contents()
    assert f"{result.each_feature['noise'].information['Y;P|N'].value:.3f}" in figures["features"].text_content()
    assert sum(text.startswith(f"{odd} ") for text in page.locator("td").all_text_contents()) == 20
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.parametrize(
    ("entropy", "shares"),
    [
        ({"Y": 10, "Y|P": 5, "Y|T": 6, "Y|P,T": 4, "Y|A,P,T": 1}, {SKY: 0.1, GREEN: 0.3, ORANGE: 0.2}),
        ({"Y": 2, "Y|P": 1.8, "Y|T": 1.6, "Y|P,T": 0.4}, {SKY: 0.2, ORANGE: 0.1, RED: 0.5}),
    ],
)
def test_the_diagram_on_screen_is_true_to_area(entropy, shares, visit, tmp_path):
    save_report(given_losses(entropy), tmp_path / "report.html")
    shapes = visit(tmp_path / "report.html").eval_on_selector_all(
        "[data-name=areas] path[clip-path]",
        "paths => paths.map(p => [p.getAttribute('style'), p.getBoundingClientRect().width, "
        "p.getBoundingClientRect().height])",
    )
    tallest = max(height for _, _, height in shapes)
    areas = {style: width * height for style, width, height in shapes if height > tallest / 2}
    for colour, share in shares.items():
        assert areas[f"fill: {colour.lower()}"] / sum(areas.values()) == pytest.approx(share, abs=0.002)


def test_figures_save_in_each_format_whatever_the_users_settings(result, odd, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        paths = save_figures(result, tmp_path / "new" / "figures")
        assert matplotlib.rcParams["text.usetex"]
    assert sorted(paths) == sorted((tmp_path / "new" / "figures").iterdir())
    assert len(paths) == 12
    for path in paths:
        assert path.read_bytes().startswith({".svg": b"<?xml", ".pdf": b"%PDF", ".png": b"\x89PNG"}[path.suffix])
    assert odd in "".join(ElementTree.parse(paths[0]).getroot().itertext())


def test_a_notebook_gets_a_fragment(result):
    fragment = BeautifulSoup(result._repr_html_(), "html.parser")
    assert [tag.name for tag in fragment.find_all(recursive=False)] == ["style", "div"]
    assert len(fragment.find_all("style")) == 1
    assert fragment.svg
    assert result.summary in fragment.text


def test_the_terminal_and_a_notebook_show_the_same_words(result, capsys):
    print_estimate(result)
    printed = "".join(capsys.readouterr().out.replace("─", "").split())
    summary, *rest = BeautifulSoup(result._repr_html_(), "html.parser").select("p, table")
    assert printed == "".join("".join(block.text for block in [*rest, summary]).split())


def test_a_result_that_displays_itself_is_a_plain_value(result):
    assert isinstance(result, Result) and repr(result).startswith("Result(items=")
    for copy in (pickle.loads(pickle.dumps(result)), replace(result)):
        assert copy == result and hasattr(copy, "_repr_html_")
    assert replace(result, summary="") != result


def test_bad_requests_write_nothing(result, tmp_path):
    (tmp_path / "out.parquet").write_text("a table")
    for request, cause in (
        (lambda: save_report(result, tmp_path / "out.parquet"), "end in .html"),
        (lambda: save_report(result, tmp_path / "absent" / "report.html"), "cannot be written"),
        (lambda: save_figures(result, tmp_path / "figures", ["svg", "jpg"]), "Choose from: svg, pdf, png"),
        (lambda: save_figures(result, tmp_path / "out.parquet"), "cannot be made"),
    ):
        with pytest.raises(ProsodyError, match=cause):
            request()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.parquet", "a table")]


def test_any_two_arms_or_fewer_make_a_page():
    for arms in itertools.combinations_with_replacement(ARMS, 2):
        page = estimate_layout(given_losses(dict.fromkeys(arms, 1.0)))
        names = [getattr(block, "name", None) for section in page.sections for block in section.blocks]
        assert ("areas" in names) == (arms[0] == "Y" != arms[1])


def test_the_methods_say_what_was_done_and_left_out(result):
    settings = {**result.settings, "method": "The model was a small one."}
    text = methods(replace(result, settings=settings, left_out={"utterances with no tree": 1200}))
    for fact in (
        f"prosodykit {__version__}",
        "a small one.",
        result.folds,
        "1,200 utterances with no tree",
        "seed was 0",
    ):
        assert fact in text
    assert "torch" not in methods(given_losses({"Y": 1, "Y|P": 0.5}))


def test_a_trend_recovers_planted_gains_with_clustered_intervals(result):
    rng = np.random.default_rng(0)
    words, group = np.repeat([2, 3, 4], 400), np.arange(1200) % 20
    gain = words / 10 + rng.normal(0, 0.2, 20)[group]
    arms = dict.fromkeys(result.entropy, np.full(1200, 2 * np.log(2))) | {"Y|P": (2 - gain) * np.log(2)}
    held_out = Losses(arms, group, np.full(1200, -1))
    found = trend(replace(result, losses=pa.table({"words": words}), held_out=held_out), "words")
    assert list(found) == ["2\n(400)", "3\n(400)", "4\n(400)"]
    for length, point in zip((2, 3, 4), found.values(), strict=True):
        assert point["Y;P|N"].value == pytest.approx(gain[words == length].mean())
        # Student's interval on the twenty groups' means.
        reach = 2.093 * gain[:20].std(ddof=1) / np.sqrt(20)
        assert point["Y;P|N"].high - point["Y;P|N"].value == pytest.approx(reach, rel=0.08)


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(0, 2), st.integers(1, 60)), min_size=1, max_size=20))
def test_ranges_hold_each_item_once_and_split_no_value(runs):
    values, groups, counts = np.array(runs).T
    values, groups = np.repeat(values, counts), np.repeat(groups, counts)
    found = ranges(values, groups)
    assert sorted(np.concatenate(found)) == list(range(len(values)))
    for before, after in itertools.pairwise(found):
        assert values[before].max() < values[after].min()
        assert all(len(run) >= 30 and len(set(groups[run])) > 1 for run in (before, after))


def test_the_most_helped_utterance_is_the_one_whose_words_gained_most(result):
    losses = {"utterance": list("aabc"), "text": list("AABC"), "Y|T": [2.0, 2, 3, 1], "Y|P,T": [1.0, 1, 1.5, 4]}
    grid, balance = most_helped(replace(result, losses=pl.DataFrame(losses).to_arrow()), "Y;P|T")
    assert grid.rows == [["a", "A", "4.00", "2.00", "2.00"], ["b", "B", "3.00", "1.50", "1.50"]]
    assert balance == "Of 3 utterances, 67% gained and 33% lost; the worst lost 3.00 bits."


def test_printing_loads_neither_the_analyses_nor_the_pages_libraries(result):
    code = (
        "import pickle, sys, prosodykit.report.progress, prosodykit.report.style.sections;"
        "import prosodykit.report.estimate.sections as shown;"
        "shown.print_estimate(pickle.load(sys.stdin.buffer));"
        "heavy = {'matplotlib', 'jinja2', 'polars', 'prosodykit.estimation', 'prosodykit.style'};"
        "sys.exit(' '.join(heavy & set(sys.modules)) or 0)"
    )
    run = subprocess.run([sys.executable, "-c", code], input=pickle.dumps(result), capture_output=True, check=False)
    assert run.returncode == 0, run.stderr
