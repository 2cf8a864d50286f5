import numpy as np
import pytest

from masthead.colregs import View
from masthead.errors import InputError
from masthead.evaluation.papers.indicator_sets import (
    compute_accuracy_ceiling,
    read_indicator_datasets,
    read_indicator_table,
    simulate_datasets,
    write_indicator_datasets,
)

HEADER = [f"M{number}" for number in range(1, 24)] + ["type"]
ROW = ["1", "0", "0", "1", *"0" * 19, "35"]


def test_simulated_datasets_are_balanced_and_round_trip(tmp_path):
    datasets = simulate_datasets(np.random.default_rng(0), 144, 72)
    write_indicator_datasets(datasets, tmp_path)
    for view, table in read_indicator_datasets(tmp_path).items():
        assert np.array_equal(np.column_stack(table), np.column_stack(datasets[view]))
        assert np.bincount(table.labels).tolist() == ([2] * 36 if view else [36] * 4)
    green_count, red_count = (datasets[View.PORT].values[:, column].sum() for column in (2, 3))
    assert red_count > 3 * green_count


@pytest.mark.parametrize(
    "text",
    [
        ",".join(ROW),
        "\ufeff" + ";".join(HEADER) + "\r\n\r\n" + "; ".join(ROW) + " \r\n;;\r\n",
        ".000e+00\t".join(ROW) + "\t\n",
        ",".join(["", "id", *HEADER[::-1]]) + "\n" + ",".join(["0", "7", *ROW[::-1]]),
    ],
)
def test_csv_dialects_yield_the_same_row(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert np.column_stack(read_indicator_table(tmp_path / "a.csv", 36)).tolist() == [
        list(map(int, ROW))
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (ROW[1:], "a.csv:2: needs M1 to M23 and a label, not 23 columns"),
        ([*ROW[:-1], "36"], "a.csv:2: the label must be from 0 to 35, not '36'"),
        (["-1", *ROW[1:]], "a.csv:2: M1 must be from 0 to 3"),
        (HEADER[:-2], "a.csv:2: needs the columns M1 to M23"),
        ([], "holds no rows"),
    ],
)
def test_invalid_row_error_names_line_and_column(tmp_path, row, message):
    (tmp_path / "a.csv").write_text(",".join(HEADER) + "\n" + ",".join(row))
    with pytest.raises(InputError, match=message):
        read_indicator_table(tmp_path / "a.csv", 36)


def test_accuracy_ceiling_uses_most_frequent_label():
    assert compute_accuracy_ceiling(zip("aaabb", [1, 1, 2, 1, 3], strict=True)) == 60
