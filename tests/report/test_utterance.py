from xml.etree import ElementTree

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from corpora import WORDS, textgrid, voice, write, write_audio, write_clip

import prosodykit
from prosodykit.errors import ProsodyError, UsageError
from prosodykit.report.figures.canvas import save_figure
from prosodykit.report.figures.excerpt import MissingAudioWarning
from prosodykit_cli.main import main


def panels(figure, name):
    return [axes for axes in figure.axes if axes.get_ylabel() == name]


def labels(figure, name="Words"):
    return [text.get_text() for axes in panels(figure, name) for text in axes.texts]


def shaded(axes, kind):
    paths = [path for drawn in axes.collections if drawn.get_gid() == kind for path in drawn.get_paths()]
    return [(round(path.vertices[:, 0].min(), 3), round(path.vertices[:, 0].max(), 3)) for path in paths]


def timed(words, **columns):
    texts, starts_s, ends_s = zip(*words, strict=True)
    rows = {"position": range(len(words)), "word": texts, "start_s": starts_s, "end_s": ends_s}
    return pl.DataFrame({"utterance": "u", **rows, **columns})


@pytest.fixture
def table(tmp_path):
    for name in ("ann/one", "ann/two", "bob/two"):
        write_clip(tmp_path / "corpus" / name)
    pq.write_table(prosodykit.extract(tmp_path / "corpus", jobs=1), tmp_path / "out.parquet")
    return tmp_path / "out.parquet"


@pytest.mark.parametrize("read", [str, pq.read_table, pl.read_parquet])
def test_the_planted_voice_words_and_pause_are_drawn(table, read):
    figure = prosodykit.plot(read(table), "ann/one")
    assert labels(figure) == ["Hello,", "big", "world.", "0.30 s"]
    (f0,) = panels(figure, "F0 (Hz)")
    times_s, f0_hz = f0.lines[0].get_data()
    assert np.nanmedian(f0_hz) == pytest.approx(150, rel=0.02)
    assert np.isnan(f0_hz[(times_s > 0.45) & (times_s < 0.65)]).all()
    assert shaded(f0, "pause") == [(0.4, 0.7)]


def test_a_notebook_shows_it():
    assert prosodykit.plot(timed(WORDS), "u")._repr_png_().startswith(b"\x89PNG")


def test_a_late_utterance_is_heard_on_its_speakers_channel(tmp_path):
    late = [(text, start_s + 20, end_s + 20) for text, start_s, end_s in WORDS]
    write_audio(tmp_path / "call.wav", np.c_[voice(WORDS, 110, 22) + voice(late, 110, 22), voice(late, 220, 22)])
    write(tmp_path / "call.TextGrid", textgrid({"Ann - words": WORDS, "Bob - words": late}))
    table = prosodykit.extract(tmp_path, channel={"Ann": 0, "Bob": 1}, jobs=1)
    times_s, f0_hz = panels(prosodykit.plot(table, table["utterance"][-1].as_py()), "F0 (Hz)")[0].lines[0].get_data()
    assert np.nanmedian(f0_hz) == pytest.approx(220, rel=0.02)
    assert times_s[np.isfinite(f0_hz)][[0, -1]] == pytest.approx([20.1, 21.4], abs=0.03)


def test_on_real_speech_the_frames_average_to_the_tables_values(data):
    table = prosodykit.extract(data / "interview", jobs=1)
    rows = pl.from_arrow(table).filter(utterance=table["utterance"][-1].as_py()).filter(pl.col("voiced_fraction") > 0.5)
    strips = panels(prosodykit.plot(table, rows["utterance"][0]), "F0 (Hz)")
    times_s, f0_hz = np.concatenate([axes.lines[0].get_data() for axes in strips], axis=1)
    means = [np.nanmean(f0_hz[(times_s >= a) & (times_s < b)]) for a, b in rows["start_s", "end_s"].rows()]
    assert means == pytest.approx(rows["f0_mean_hz"].to_list(), rel=0.02)


def test_segments_are_numbered(tmp_path):
    table = prosodykit.extract(write_audio(tmp_path / "a.wav"), jobs=1)
    assert labels(prosodykit.plot(table, "a"), "Segments")[: len(table)] == list(map(str, range(len(table))))


def test_audio_that_has_moved_leaves_the_tables_means(table):
    (table.parent / "corpus/ann/one.wav").unlink()
    with pytest.warns(MissingAudioWarning, match="one.wav is not there"):
        figure = prosodykit.plot(table, "one")
    assert [axes.get_ylabel() for axes in figure.axes] == ["F0 (Hz)", "Energy (dB)", "Words"]
    assert shaded(figure.axes[0], "f0_mean_hz") == [(start_s, end_s) for _, start_s, end_s in WORDS]


def test_words_stay_text(tmp_path):
    said = ["$5", r"$\frac$", "<b>&", "привет", "ˈʃɪbəlɛθ", "你好", "سلام"]
    figure = prosodykit.plot(timed([(text, at, at + 1.0) for at, text in enumerate(said)]), "u")
    save_figure(figure, tmp_path / "u.svg")
    assert set(said) <= set(ElementTree.parse(tmp_path / "u.svg").getroot().itertext())


@pytest.mark.filterwarnings("error")
def test_a_letter_that_the_usual_font_lacks_comes_from_another(tmp_path):
    figure = prosodykit.plot(timed([("ⓐ", 0.0, 1.0)]), "u")
    save_figure(figure, tmp_path / "u.png")
    assert figure.axes[0].texts[0].get_fontfamily() != ["DejaVu Sans", "sans-serif"]


def test_a_long_utterance_wraps_and_says_where_it_is_cut():
    table = timed([(f"w{at}", at * 1.0, at + 1.0) for at in range(100)])
    figure = prosodykit.plot(table, "u")
    assert labels(figure)[:60] == [f"w{at}" for at in range(60)] and len(figure.axes) == 8
    assert "part: it runs from 0.0 to 100.0 s" in figure.axes[0].get_title("left")
    assert labels(prosodykit.plot(table, "u", start_s=80.5, end_s=82.5)) == ["w80", "w81", "w82"]
    with pytest.raises(UsageError, match=r"runs from 0\.00 to 100\.00 s"):
        prosodykit.plot(table, "u", start_s=200)
    with pytest.raises(ProsodyError, match="holds none of it"):
        prosodykit.plot(table, "u", start_s=-100)


def test_what_is_unknown_is_shown_as_unknown():
    figure = prosodykit.plot(timed([WORDS[0], ("lost", None, None), WORDS[1]], flags=[[], ["untimed"], []]), "u")
    assert shaded(figure.axes[0], "unknown") == [(0.4, 0.7)] and not shaded(figure.axes[0], "pause")
    assert figure.get_supxlabel() == "untimed: lost"
    with pytest.raises(ProsodyError, match="nothing to draw"):
        prosodykit.plot(timed([("lost", None, None)]), "u")


@pytest.mark.parametrize(
    ("utterance", "out", "status", "said"),
    [
        ("ann/one", "a.PNG", 0, "Wrote"),
        ("ONE", "a.pdf", 0, "Wrote"),
        ("two", "a.png", 2, "Did you mean 'ann/two', 'bob/two'?"),
        ("ann/onr", "a.png", 2, "Did you mean 'ann/one'"),
        ("ann/one", "out.parquet", 2, ".svg, .pdf or .png"),
        ("ann/one", "nowhere/a.png", 1, "cannot be written"),
    ],
)
def test_the_command(table, utterance, out, status, said):
    result = CliRunner().invoke(main, ["plot", str(table), utterance, str(table.parent / out)])
    assert result.exit_code == status and said in result.output
    if status == 0:
        assert out[-3:].upper().encode() in (table.parent / out).read_bytes()[:4]
