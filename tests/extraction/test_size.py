"""Long recordings and long utterances."""

import shutil

import numpy as np
import pyarrow.parquet as pq
from corpora import extract, textgrid, voice, write, write_audio

import prosodykit
from benchmarks.scale import TOLERANCES, compare_clips
from benchmarks.speed_corpora import join_clips, read_clips


def test_a_clips_words_get_the_same_values_inside_a_long_recording(data, tmp_path):
    corpus = tmp_path / "clips"
    corpus.mkdir()
    for path in (data / "arctic/slt").glob("arctic_a00[0-5]*"):
        if path.suffix != ".lab":
            shutil.copy(path, corpus)
    alone, clips = prosodykit.extract(corpus, jobs=1), read_clips(corpus)
    for whole_frames, tolerances in ((False, TOLERANCES), (True, dict.fromkeys(TOLERANCES, 0.01))):
        join_clips(clips, long := tmp_path / str(whole_frames), 300, whole_frames=whole_frames)
        for column, differences in compare_clips(alone, prosodykit.extract(long, jobs=1)).items():
            assert len(differences) > 800 and np.mean(differences <= tolerances[column]) >= 0.95, column


def test_channels_that_wait_on_disk_give_the_same_words_and_frames(tmp_path, monkeypatch):
    ann, bo = [("one", 0.1, 0.5), ("two", 1.5, 1.9)], [("three", 0.8, 1.2)]
    write_audio(tmp_path / "in/a.wav", np.stack([voice(ann, 210, 2), voice(bo, 110, 2)], axis=1))
    write(tmp_path / "in/a.TextGrid", textgrid({"ann - words": ann, "bo - words": bo}))
    held, _ = extract(tmp_path / "in", frames=tmp_path / "held")
    monkeypatch.setattr("prosodykit.extraction.recording.sound._LONG_S", 1)
    assert extract(tmp_path / "in", frames=tmp_path / "aside")[0] == held and held["channel"] == [0, 0, 1]
    assert pq.read_table(tmp_path / "aside/a.parquet").equals(pq.read_table(tmp_path / "held/a.parquet"))


def test_the_longest_utterances_are_finished_in_small_pieces(tmp_path):
    lines = [f"r,u{n // 2000},{n},{n + 1},{'word' * 5}" for n in range(4000)]
    write(tmp_path / "words.csv", "\n".join(["recording,utterance,start,end,word", *lines]))
    table = prosodykit.extract(tmp_path / "words.csv")
    assert table.nbytes > 150e6 and max(batch.nbytes for batch in table.to_batches()) < 10e6


def test_a_part_cut_into_pieces_gives_the_same_table(data, monkeypatch):
    whole = prosodykit.extract(data / "interview", jobs=1)
    monkeypatch.setattr("prosodykit.extraction.write.second_pass._BATCH_TEXT_BYTES", 2000)
    cut = prosodykit.extract(data / "interview", jobs=1)
    assert cut.equals(whole) and cut["word"].num_chunks > 5 * whole["word"].num_chunks
