"""From a word table to the padded batches that the models read."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor
from transformers import BatchFeature
from transformers.utils import cached_file

from prosodykit.encoders.bins import Bins, binned
from prosodykit.encoders.examples import Examples, pad
from prosodykit.encoders.frozen.text import TEXT_REMEDY
from prosodykit.encoders.speech import load_extractor
from prosodykit.errors import ProsodyError, unknown_choice
from prosodykit.hub import fetching, load_tokenizer
from prosodykit.model_folders import opened_manifest, write_manifest
from prosodykit.reading import format_1
from prosodykit.reading.clips import CLIP_COLUMNS, clips_of, lacks_audio, outlasts_audio
from prosodykit.reading.labels import CLASS_TARGETS, IGNORED, class_codes, known_classes, unscored
from prosodykit.reading.learned import Learned
from prosodykit.reading.normalisation import NORMALISATIONS
from prosodykit.reading.prosody import Prosody, choose_columns, feature_columns, read_prosody, resolve_features
from prosodykit.reading.trees import TREE_TARGETS, matched_steps, symbol_names, symbol_sequences, tree_text
from prosodykit.reading.words import TableSource, Words, sentences, speaker_codes

PROCESSOR_FILE = "prosody_processor.json"
_REMEDY = "Give the folder that `save_pretrained` wrote."


@dataclass
class ProsodyProcessor:
    """Make one with `fit` or `from_pretrained`. `names` are the target's classes, or a tree's symbols. `columns` has
    the table's columns that each feature reads."""

    features: list[str] = field(default_factory=list)
    target: str | None = None
    names: list[str] = field(default_factory=list)
    per_word: bool = False
    normalise: str = "none"
    text_model: str | None = None
    audio_model: str | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)
    learned: Learned = field(default_factory=Learned, repr=False, compare=False)
    tokenizer: Any = field(default=None, repr=False, compare=False)
    extractor: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.normalise not in NORMALISATIONS:
            raise unknown_choice("normalisation", self.normalise, NORMALISATIONS)
        self.text_model = None if self.text_model in (None, "none") else str(self.text_model)
        self.audio_model = self.audio_model and str(self.audio_model)
        if self.text_model and self.tokenizer is None:
            self.tokenizer = load_tokenizer(self.text_model, TEXT_REMEDY)
        if self.audio_model and self.extractor is None:
            self.extractor = load_extractor(self.audio_model)

    @classmethod
    def fit(
        cls,
        table: Any,
        *,
        feature: str | Sequence[str] | None = None,
        target: str | None = None,
        text_model: str | None = None,
        audio_model: str | None = None,
        normalise: str = "none",
    ) -> "ProsodyProcessor":
        """Learn bins and class names from a training table. The arguments are as in `estimate`; a channel that is
        not named is left out."""
        source = TableSource.open(table)
        targets = [*TREE_TARGETS, *CLASS_TARGETS, *source.schema.names]
        if (target := target and source.spelled(target, targets)) and target not in targets:
            raise unknown_choice("target or label column", target, targets)
        features = resolve_features(feature, source) if feature else []
        processor = cls(features, target, normalise=normalise, text_model=text_model, audio_model=audio_model)
        processor.examples(table)
        if target and not processor.names:
            raise ProsodyError(f"{source.name} has no value for '{target}', so there is nothing to learn.")
        return processor

    @property
    def bins(self) -> Bins:
        return Bins.of(*self.learned["bins"])

    @property
    def num_channels(self) -> int:
        return len(self.bins.steps)

    def __call__(self, table: Any) -> BatchFeature:
        """All of a table's utterances as one batch, in the table's order."""
        examples = self.examples(table)
        return pad([examples[index] for index in range(len(examples))])

    pad = staticmethod(pad)

    def examples(self, table: Any) -> Examples:
        """A data set with one example an utterance, in the table's order. It has `labels` if the table has the target;
        an utterance or word that lacks one gets -100, which no loss counts."""
        source, is_tree = TableSource.open(table), self.target in TREE_TARGETS
        wanted = "tree" if is_tree else self.target or ""
        stored = [column for columns in self.columns.values() for column in columns]
        words = source.read([*(stored or feature_columns(self.features)), wanted, *CLIP_COLUMNS])
        examples = self.unbinned(words)
        if self.features:
            self.columns = self.columns or choose_columns(words, self.features)
            prosody = read_prosody(words, self.columns, self.learned)
            examples = examples.having(bins=self.binned(words, prosody, np.ones(len(prosody.values), dtype=bool)))
        if wanted in (*source.schema.names, "question"):
            examples = self._with_trees(examples, words) if is_tree else self._with_classes(examples, words, wanted)
        return examples.take(source.order(words))

    def binned(self, words: Words, prosody: Prosody, training: np.ndarray) -> list[np.ndarray]:
        """Each utterance's bins. Unless they are learned already, they are fitted on the `training` rows."""
        speakers = np.repeat(speaker_codes(words), words.lengths) if self.normalise == "speaker" else None
        return np.split(binned(prosody, speakers, training, self.learned), words.offsets[1:-1])

    def unbinned(self, words: Words) -> Examples:
        """The examples with their text and audio, but no prosody or labels."""
        names = [str(name) for name in words.first("utterance").to_pylist()]
        columns = {"attention_mask": np.split(np.ones(words.offsets[-1], np.int8), words.offsets[1:-1])}
        if self.tokenizer is not None:
            texts = sentences(words)
            _require(np.array([not text for text in texts]), names, "words, which the text encoder needs")
            encoded = self.tokenizer(texts, is_split_into_words=True, truncation=True)
            owners = [[-1 if word is None else word for word in encoded.word_ids(i)] for i in range(len(texts))]
            cut = [max(owner) < len(text) - 1 for owner, text in zip(owners, texts, strict=True)]
            full = [len(owner) >= self.tokenizer.model_max_length for owner in owners]
            _require(np.logical_and(cut, full), names, f"room in the {self.tokenizer.model_max_length} tokens allowed")
            columns["input_ids"] = [np.array(ids) for ids in encoded["input_ids"]]
            columns["text_attention_mask"] = [np.ones(len(owner), np.int8) for owner in owners]
            columns["word_ids"] = [np.array(owner) for owner in owners]
        if self.extractor is not None:
            _require(lacks_audio(words), names, "audio, which the speech encoder needs")
            _require(outlasts_audio(words), names, "audio to their end: their files are shorter than the table says")
        clips = None if self.extractor is None else clips_of(words, per_word=True)
        return Examples(names, [spoken or [] for spoken in words.spoken], columns, clips, self.extractor)

    def _with_classes(self, examples: Examples, words: Words, target: str) -> Examples:
        codes, names, per_word = class_codes(words, target, [])
        codes = np.where(unscored(words, target), -1, codes)
        if (codes < 0).all():
            return examples
        if not self.names:
            self.names, self.per_word = [names[code] for code in np.unique(codes[codes >= 0])], per_word
        differs = (codes >= 0) & (codes != words.highest(codes).repeat(words.lengths))
        if not self.per_word and differs.any():
            raise ProsodyError(
                f"'{target}' varies within '{words.column('utterance')[differs.argmax()]}', and the model has one "
                "label for an utterance. Give its words one value, or leave out the column."
            )
        codes, unknown = known_classes(codes, names, self.names)
        if unknown:
            raise ProsodyError(
                f"'{target}' has the value '{unknown[0]}', and the model knows only {', '.join(self.names)}. "
                "Leave out those rows, or the column."
            )
        return examples.with_classes(codes, self.per_word)

    def _with_trees(self, examples: Examples, words: Words) -> Examples:
        steps, mismatches = matched_steps(words.first("tree").to_pylist(), words, str(self.target))
        if mismatches:
            warnings.warn(f"{len(mismatches):,} trees get no label, such as {mismatches[0]}.", stacklevel=3)
        if not steps.present.any():
            return examples
        self.names = self.names or symbol_names(steps, str(self.target), np.arange(len(words)))
        return examples.having(labels=symbol_sequences(steps, self.names)[0])

    def decode(self, symbols: Tensor, words: Sequence[Sequence[str]] | None = None) -> list[str]:
        """Labels, or what `ProsodyT5.generate` returned, as bracketed trees; with `words` for leaves, if given."""
        rows = [[symbol for symbol in row if symbol != IGNORED] for row in symbols.tolist()]
        return [tree_text(row, self.names, words[i] if words else ()) for i, row in enumerate(rows)]

    def save_pretrained(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        settings = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        settings["learned"] = {name: array.tolist() for name, array in self.learned.contents().items()}
        write_manifest(Path(folder) / PROCESSOR_FILE, settings)
        for part in (self.tokenizer, self.extractor):
            if part is not None:
                part.save_pretrained(folder)

    @classmethod
    def from_pretrained(cls, name: str | Path, **hub: Any) -> "ProsodyProcessor":
        """Load from a model's folder, or from the hub with options such as `revision`."""
        with fetching(str(name), _REMEDY):
            path = Path(cached_file(name, PROCESSOR_FILE, **hub) or "")
        with opened_manifest(path, _REMEDY) as (settings, version):
            learned = Learned({key: np.array(value) for key, value in settings.pop("learned").items()}, read_only=True)
            if version == 1:
                settings["columns"], learned = format_1.columns(settings["features"]), format_1.store(learned)
            tokenizer = load_tokenizer(str(name), TEXT_REMEDY, **hub) if settings["text_model"] else None
            extractor = load_extractor(str(name), **hub) if settings["audio_model"] else None
            return cls(**settings, learned=learned, tokenizer=tokenizer, extractor=extractor)


def _require(lacking: np.ndarray, utterances: list[str], what: str) -> None:
    if lacking.any():
        raise ProsodyError(
            f"{lacking.sum():,} utterances, such as '{utterances[lacking.argmax()]}', have no {what}. Leave them out."
        )
