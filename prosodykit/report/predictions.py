"""A saved model's predictions as a file."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from prosodykit.extraction.write.delimited import kept_as_text
from prosodykit.files import atomic


def save_predictions(predictions: pa.Table, path: Path) -> None:
    """Parquet, or by the extension CSV or TSV, in which no word or label runs as a formula."""
    with atomic(path) as draft:
        if (delimiter := {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower())) is None:
            pq.write_table(predictions, draft)
            return
        columns = [
            column if pa.types.is_primitive(column.type) else kept_as_text(column.cast(pa.string()))
            for column in predictions.columns
        ]
        csv.write_csv(pa.table(columns, predictions.column_names), draft, csv.WriteOptions(delimiter=delimiter))
