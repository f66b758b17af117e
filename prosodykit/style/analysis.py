"""`analyse_style`: can a speaker's delivery be chosen from the text alone?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
from joblib import Parallel, delayed

from prosodykit import __version__
from prosodykit.errors import ProsodyError
from prosodykit.pools import available_cores
from prosodykit.progress import SILENT, Progress
from prosodykit.reading.labels import read_labels
from prosodykit.reading.ledger import Ledger
from prosodykit.reading.prosody import resolve_features
from prosodykit.reading.words import TableSource, Words
from prosodykit.report.notebook import DisplayedStyleResult
from prosodykit.results.style import COUNTING_ARMS, StyleResult
from prosodykit.style.across import across_speakers
from prosodykit.style.inputs.folds import MIN_UTTERANCES, Split, split_speaker
from prosodykit.style.inputs.spaces import Space, read_spaces, unheard
from prosodykit.style.inputs.utterances import Utterances, read_utterances, usable
from prosodykit.style.options import DEFAULT_SENTENCE_MODEL, PROSODY, StyleOptions, listed, resolve_probes
from prosodykit.style.speaker import Finding, analyse_speaker, limited_threads
from prosodykit.style.validation import check_labels
from prosodykit.style.validation import validate as validate_spaces
from prosodykit.style.wording import partition_notes, some, summarise, summarise_validation, text_notes
from prosodykit.table import SCHEMA

# A process takes as long to start as a few speakers take to analyse, and holds its own copy of the libraries.
_SPEAKERS_PER_PROCESS, _MAX_PROCESSES = 6, 8


def analyse_style(
    table: Any = "out.parquet",
    *,
    speech: str | Sequence[str] = PROSODY,
    feature: str | Sequence[str] | None = None,
    text_model: str | Sequence[str] | None = DEFAULT_SENTENCE_MODEL,
    probe: str | Sequence[str] = "linear",
    clusters: int = 30,
    group: str | None = None,
    speaker: str | Sequence[str] | None = None,
    punctuation: bool = False,
    validate: str | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
) -> StyleResult:
    """Cluster each speaker's utterances by their sound, and predict held-out clusters from the text.

    Where an argument takes several names, give a list, or names joined by commas.

    Args:
        table: A word table: a Parquet file's path, or an Arrow, Polars or pandas table.
        speech: Speech spaces: "prosody", from the table's columns; a folder from `prosodykit pretrain`; or a
            wav2vec2, HuBERT, WavLM or Whisper checkpoint, at its last layer or as "NAME@LAYER".
        feature: What goes into the prosody space, named as for `estimate`.
        text_model: Sentence-embedding checkpoints or folders; "none" or None for length and TF-IDF alone.
        probe: Families to run beside linear: svm, neighbours, forest, boosting, mlp, or all.
        clusters: K. A speaker with too little data gets fewer.
        group: The column of sources (videos, chapters, sittings) that the folds keep apart. By default recordings.
        speaker: Analyse only these speakers.
        punctuation: Let the text arms read the transcript as written, not the bare words.
        validate: In place of the test, score the speech spaces against this label and against the speaker.
    """
    source = TableSource.open(table)
    options = StyleOptions(
        speech=listed(speech),
        features=resolve_features(listed(feature), source) if feature else None,
        text_models=[] if validate else [name for name in listed(text_model) if name.lower() != "none"],
        probes=resolve_probes(probe),
        clusters=clusters,
        group=source.spelled(group) if group else None,
        speakers=listed(speaker, split=False),
        punctuation=punctuation,
        validate=source.spelled(validate) if validate else None,
        seed=seed,
    )
    options.check(source.schema)
    ledger = Ledger()
    progress.start("Reading the table")
    run = _validate if options.validate else _test
    result = run(source, options, ledger, progress)
    settings = {"version": __version__, **asdict(options)}
    return replace(result, left_out=ledger.left_out, notes=ledger.notes, settings=settings)


def _read(source: TableSource, options: StyleOptions, ledger: Ledger) -> Words:
    words = usable(source.read(options.columns()), options, ledger)
    return ledger.leave_out(words, unheard(words, options), "with no acoustic values")


def _validate(source: TableSource, options: StyleOptions, ledger: Ledger, progress: Progress) -> StyleResult:
    words, labels = read_labels(_read(source, options, ledger), str(options.validate), ledger)
    check_labels(labels, str(options.validate))
    utterances, spaces = read_utterances(words, options), read_spaces(words, options, ledger, progress)
    with limited_threads(len(utterances)):
        found = validate_spaces(utterances, labels, spaces, options, ledger, progress)
    return DisplayedStyleResult(summary=summarise_validation(found), validation=found)


def _test(source: TableSource, options: StyleOptions, ledger: Ledger, progress: Progress) -> StyleResult:
    words = _read(source, options, ledger)
    utterances = read_utterances(words, options)
    splits = _split_speakers(utterances, options, ledger)
    kept = np.array([name in splits for name in utterances.speakers])
    words, utterances = words.subset(kept), utterances.take(np.flatnonzero(kept))
    # The text models come first: a mistyped name must not fail after hours of encoding audio.
    vectors = {name: _embed(utterances.texts, name, progress) for name in options.text_models}
    spaces = read_spaces(words, options, ledger, progress)
    del words

    findings = _each_speaker(utterances, spaces, vectors, splits, options, progress)
    scores = [score for finding in findings for score in finding.scores]
    partitions, across = [finding.partition for finding in findings], across_speakers(scores)
    ledger.notes += partition_notes(partitions, options, [n for n in source.schema.names if n not in SCHEMA.names])
    ledger.notes += text_notes(splits, [f.partition.speaker for f in findings if not f.is_english], options)
    return DisplayedStyleResult(
        summary=summarise(scores, partitions, across, options),
        results=scores,
        partitions=partitions,
        across_speakers=across,
        assignments=pa.concat_tables(finding.assignments for finding in findings),
    )


def _each_speaker(
    utterances: Utterances,
    spaces: list[Space],
    vectors: dict[str, np.ndarray],
    splits: dict[str, Split],
    options: StyleOptions,
    progress: Progress,
) -> list[Finding]:
    arms = len(spaces) * (len(COUNTING_ARMS) + len(vectors))
    work = [arms * sum(len(fold.train) for fold in split.folds) for split in splits.values()]
    progress.start("Clustering and probing", sum(work))
    tasks = (
        (
            utterances.take(items),
            [space.take(items) for space in spaces],
            {model: values[items] for model, values in vectors.items()},
            splits[name],
            options,
        )
        for name, items in _by_speaker(utterances).items()
    )
    jobs = min(available_cores(), len(splits) // _SPEAKERS_PER_PROCESS, _MAX_PROCESSES)
    if jobs < 2:
        return [finding for task in tasks for finding in analyse_speaker(*task, progress)]
    findings = []
    done = Parallel(jobs, return_as="generator", max_nbytes=None)(delayed(analyse_speaker)(*t, SILENT) for t in tasks)
    for found, amount in zip(done, work, strict=True):
        findings += found
        progress.advance(amount)
    return findings


def _embed(texts: list[str], name: str, progress: Progress) -> np.ndarray:
    from prosodykit.encoders.frozen.sentences import sentence_vectors

    return sentence_vectors(texts, name, progress=progress)


def _by_speaker(utterances: Utterances) -> dict[str, np.ndarray]:
    names, codes, counts = np.unique(utterances.speakers, return_inverse=True, return_counts=True)
    return dict(zip(names, np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1]), strict=True))


def _split_speakers(utterances: Utterances, options: StyleOptions, ledger: Ledger) -> dict[str, Split]:
    """The speakers who can be tested. The ledger names the rest."""
    splits, refused, speakers = {}, defaultdict(list), _by_speaker(utterances)
    for name, items in speakers.items():
        if len(items) < MIN_UTTERANCES:
            refused[f"fewer than {MIN_UTTERANCES} utterances"].append(name)
            continue
        try:
            splits[name] = split_speaker(utterances.take(items), options.group, options.seed)
        except ProsodyError as error:
            refused[str(error)].append(name)
    reasons = [f"Speakers with {reason}: {some(names)}." for reason, names in refused.items()]
    if not splits:
        raise ProsodyError(
            f"No speaker can be tested, and each is analysed alone. {' '.join(reasons)} Add speech with varied text, "
            "or check the speaker column and --group. To score a speech space on a label, use --validate."
        )
    for reason, names in refused.items():
        ledger.left_out[f"utterances of speakers with {reason}"] = sum(len(speakers[name]) for name in names)
    ledger.notes += [f"Not tested. {reason}" for reason in reasons]
    return splits
