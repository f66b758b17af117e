"""Write the tables of columns in table.md from their declarations: python docs/columns.py"""

import re
from pathlib import Path

from prosodykit.table.columns import Column, columns_of

PAGE = Path(__file__).with_name("table.md")


def _table(columns: list[Column]) -> str:
    lines = ["| Column | Unit | Value |", "|---|---|---|"]
    for column in columns:
        name = f"`{column.name}`" if column.width == 1 else f"`{column.name}` ({column.width} values)"
        lines.append(f"| {name} | {column.unit} | {column.description} |")
    return "\n".join(lines)


def renewed(page: str) -> str:
    words = columns_of("word").values()
    groups = {
        "given": [column for column in words if not column.family],
        "measured": [column for column in words if column.family],
        "frame": list(columns_of("frame").values()),
    }
    return re.sub(
        r"(<!-- columns: (\w+) -->\n).*?(<!-- end -->)",
        lambda found: f"{found[1]}\n{_table(groups[found[2]])}\n\n{found[3]}",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    PAGE.write_text(renewed(PAGE.read_text("utf-8")), "utf-8")
