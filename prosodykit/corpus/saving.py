"""Saving an alignment as a TextGrid, with the tier names that the Montreal Forced Aligner uses."""

from pathlib import Path

from prosodykit.corpus.words import Word
from prosodykit.errors import ProsodyError
from prosodykit.files import atomic


def save_textgrid(path: Path, speakers: list[tuple[str | None, list[Word]]], duration_s: float) -> None:
    """Write each speaker's timed words, with their punctuation. An existing file, perhaps corrected by hand, stays."""
    import textgrid

    if path.exists():
        raise ProsodyError(f"{path} already exists, and was kept. Delete it to save a new alignment.")
    end_s = max([duration_s, *(word.end_s for _, words in speakers for word in words if word.end_s == word.end_s)])
    grid = textgrid.TextGrid(maxTime=end_s)
    for speaker, words in speakers:
        tier = textgrid.IntervalTier(f"{speaker} - words" if speaker else "words", maxTime=end_s)
        done_s = 0.0
        for word in words:
            if word.end_s > max(word.start_s, done_s):
                tier.add(max(word.start_s, done_s), word.end_s, f"{word.text}{word.punctuation}")
                done_s = word.end_s
        grid.append(tier)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ProsodyError(f"{path.parent} cannot be made: {error.strerror}. Choose another folder.") from error
    with atomic(path) as draft, draft.open("w", encoding="utf-8") as file:
        grid.write(file)
