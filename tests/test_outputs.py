"""What every command owes its outputs: links written through, permissions kept, and printing in any encoding."""

import io
import os
import stat
import sys
from contextlib import nullcontext

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from corpora import extract, write, write_audio, write_clip

from prosodykit import ProsodyError
from prosodykit.cache import cached_bytes
from prosodykit.files import atomic, check_writable, write_json
from prosodykit.model_folders import model_folder
from prosodykit.report.layout import Grid
from prosodykit.report.terminal import print_blocks
from prosodykit_cli.main import main
from prosodykit_cli.outputs import check_outputs

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and modes")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@posix
@pytest.mark.parametrize("exists", [True, False])
def test_a_table_is_written_through_a_link(tmp_path, exists):
    write_clip(tmp_path / "corpus/a")
    (tmp_path / "store").mkdir()
    if exists:
        write(tmp_path / "store/words.parquet", "earlier").chmod(0o640)
    (link := tmp_path / "out.parquet").symlink_to("store/words.parquet")
    assert CliRunner().invoke(main, ["extract", str(tmp_path / "corpus"), str(link), "-j1"]).exit_code == 0
    assert link.is_symlink() and len(list((tmp_path / "store").iterdir())) == 1
    assert pq.read_table(tmp_path / "store/words.parquet")["word"].to_pylist() == ["Hello", "big", "world"]
    assert not exists or mode(link) == 0o640


@posix
@pytest.mark.parametrize("permissions", [0o600, 0o664, 0o400])
def test_a_replaced_file_keeps_its_permissions_even_while_it_is_written(tmp_path, permissions):
    (path := write(tmp_path / "a.json", "earlier")).chmod(permissions)
    with atomic(path) as draft:
        draft.write_text("later")
        assert mode(draft) == permissions | 0o600
    assert (path.read_text(), mode(path)) == ("later", permissions)


@posix
def test_a_replaced_model_keeps_its_link_and_permissions(tmp_path):
    (link := tmp_path / "latest").symlink_to("model")
    for content in ("earlier", "later"):
        with model_folder(link, "a.json") as draft:
            (draft / "a.json").write_text(content)
        if content == "earlier":
            link.chmod(0o750), (link / "a.json").chmod(0o600)
    assert link.is_symlink() and (tmp_path / "model/a.json").read_text() == "later"
    assert (mode(link), mode(link / "a.json")) == (0o750, 0o600)


@posix
@pytest.mark.parametrize("target", ["out.json", "unmounted/out.json"])
def test_a_link_that_leads_nowhere_is_refused_and_kept(tmp_path, target):
    (link := tmp_path / "out.json").symlink_to(target)
    for attempt in (check_writable, lambda path: write_json(path, {})):
        with pytest.raises(ProsodyError, match=r"out\.json cannot be written"):
            attempt(link)
    assert link.is_symlink()


@posix
def test_a_link_in_the_cache_is_not_followed(tmp_path):
    (tmp_path / "entry").symlink_to(thesis := write(tmp_path / "thesis.txt", "years of work"))
    assert cached_bytes(tmp_path / "entry", lambda: b"made") == b"made"
    assert thesis.read_text() == "years of work"


@posix
@pytest.mark.parametrize(
    ("option", "suffix"), [("frames", ".parquet"), ("feature_textgrids", ".TextGrid"), ("save_textgrids", ".TextGrid")]
)
@pytest.mark.parametrize("target", ["a.wav", "b.TextGrid"])
def test_a_link_in_a_folder_of_outputs_never_costs_an_input(tmp_path, option, suffix, target):
    corpus, folder = tmp_path / "corpus", tmp_path / "made"
    write_clip(corpus / "a"), write_clip(corpus / "b")
    extract(corpus, **{option: folder})
    (link := folder / f"a{suffix}").unlink(missing_ok=True)
    link.symlink_to(corpus / target)
    before = (corpus / target).read_bytes()
    with nullcontext() if option == "save_textgrids" else pytest.raises(ProsodyError, match="one of the inputs"):
        extract(corpus, **{option: folder})
    assert (corpus / target).read_bytes() == before


@posix
def test_neither_the_table_nor_its_problems_replace_audio_that_a_manifest_names(tmp_path):
    write_audio(audio := tmp_path / "elsewhere/a.wav")
    write(tmp_path / "data/wav.scp", f"a {audio}\nb gone.wav\n")
    before = audio.read_bytes()
    for name in ("linked.parquet", "out.problems.txt"):
        (tmp_path / name).symlink_to(audio)
    with pytest.raises(ProsodyError, match="one of the inputs"):
        extract(tmp_path / "data", tmp_path / "linked.parquet")
    assert "gone.wav" in extract(tmp_path / "data", tmp_path / "out.parquet")[1] and audio.read_bytes() == before


@posix
def test_a_figure_that_is_a_link_to_the_table_is_refused(tmp_path):
    (tmp_path / "venn.svg").symlink_to(table := write(tmp_path / "words.parquet", "rows"))
    with pytest.raises(ProsodyError, match=r"venn\.svg is a link"):
        check_outputs(table, figures=tmp_path)


def test_another_hard_link_keeps_the_earlier_content(tmp_path):
    (tmp_path / "backup.json").hardlink_to(write(tmp_path / "a.json", "1"))
    write_json(tmp_path / "a.json", 2)
    assert [(tmp_path / name).read_text() for name in ("a.json", "backup.json")] == ["2", "1"]


def test_a_command_prints_in_a_windows_code_page(tmp_path):
    write_clip(tmp_path / "corpus/Łucja/a")
    result = CliRunner(charset="cp1252").invoke(main, ["extract", str(tmp_path / "corpus"), str(tmp_path / "é.csv")])
    assert result.exit_code == 0
    assert "\\u0141ucja" in result.stdout and "é.csv" in result.stdout


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_tables_print_in_any_code_page_and_stay_in_line(monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
    print_blocks("η²", Grid(["speaker", "η"], [["张", "0.25"], ["Ann", "0.50"]]))
    stream.flush()
    first, *rows = filter(str.strip, stream.buffer.getvalue().decode(encoding).splitlines())
    assert first.startswith("\\u03b7") and "\\u5f20" in "".join(rows)
    assert len({row.index("0.") for row in rows if "0." in row}) == 1
