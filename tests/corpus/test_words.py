"""Quotation marks come off words in any language, and a word's own apostrophes stay."""

import pytest

from prosodykit.corpus.text.transcripts import transcript_words
from prosodykit.corpus.text.words import track_words
from prosodykit.corpus.token_tracks import Track


@pytest.mark.parametrize(
    ("text", "words", "marks"),
    [
        ("'guten Morgen'", "guten Morgen", "'"),
        ("er sagte 'guten Morgen' und ging", "er sagte guten Morgen und ging", "'"),
        ("sie rief 'komm doch her', dann 'ein Wunder'.", "sie rief komm doch her dann ein Wunder", "','."),
        ("il a dit 'ça c'est de l'eau' hier", "il a dit ça c'est de l'eau hier", "'"),
        ("dijo 'buenos días a todo el mundo' y salió", "dijo buenos días a todo el mundo y salió", "'"),
        ("он сказал 'доброе утро' нам", "он сказал доброе утро нам", "'"),
        ("sie sagte 'guten Morgen' zu 'ala und !ui", "sie sagte guten Morgen zu 'ala und !ui", "'"),
        ("'ala ala tak' tak", "'ala ala tak' tak", ""),
        ("'ōlelo kuwe ch'ak' ||gam", "'ōlelo kuwe ch'ak' ||gam", ""),
        ("so 'ne Frau hab' ich gesehen", "so 'ne Frau hab' ich gesehen", ""),
        ("la 'ndrangheta fa un po' di paura", "la 'ndrangheta fa un po' di paura", ""),
        ("komm 'rüber. Ich hab' Zeit", "komm 'rüber Ich hab' Zeit", "."),
    ],
)
def test_quotation_marks_are_no_letters(text, words, marks):
    tokens = text.split()
    for found in (transcript_words(text), track_words(Track(tokens, [0.0] * len(tokens), [1.0] * len(tokens)))):
        assert [word.text for word in found] == words.split()
        assert "".join(word.punctuation for word in found) == marks
