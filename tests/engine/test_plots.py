"""Each picture, read back from matplotlib's artists. The tables are written here, and cut into batches."""

import io
import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pkgutil import resolve_name
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

from workers.engine.contract.errors import InputError
from workers.engine.kinds import KINDS
from workers.engine.kinds.align.plot import MAX_BARS, Histogram
from workers.engine.output.formats import Result
from workers.engine.output.plotting import PALETTES, Canvas, draw
from workers.engine.output.views import View


def result(kind, tables, **summary):
    """As the API does, it gives only the columns that are named."""

    def read(name, columns=()):
        schema = next(table.schema for table in KINDS[kind].tables if table.name == name)
        table = pa.Table.from_pylist(tables.get(name, []), schema)
        return table.select(columns or schema.names).to_batches(7)

    return Result(KINDS[kind].params(), SimpleNamespace(**summary), None, read)


def panels(kind, result, region=None):
    canvas = Canvas(Figure(), PALETTES["light"], 960)
    resolve_name(KINDS[kind].plot.plotter)(result, region)(canvas)
    return canvas.figure.axes


def texts(kind, result, **view):
    svg = ElementTree.fromstring(draw(KINDS[kind], result, View(**view)).content)
    return [element.text for element in svg.iterfind(".//{*}text")]


def labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def spectrum(heights, peak, copies=()):
    return result(
        "kmers",
        {
            "histogram": [{"count": c, "kmers": n} for c, n in heights.items()],
            "copies": [dict(zip(["copies", "count", "kmers"], row, strict=True)) for row in copies],
        },
        coverage_peak=peak,
        heterozygosity=None,
        assembly_only=7 if copies else None,
    )


@pytest.mark.parametrize("peak", [4, None])
def test_an_assembly_has_a_curve_for_each_copy_number_and_a_bar_for_its_errors(peak):
    copies = [(0, 1, 900), (0, 4, 10), (1, 0, 5), (1, 4, 80), (2, 0, 1), (5, 2, 3)]
    _, axes = panels("kmers", spectrum({1: 900, 2: 3, 4: 90}, peak, copies))
    curves = {line.get_label(): {x: y for x, y in line.get_xydata().tolist() if y} for line in axes.lines[:4]}
    assert curves == {"Missing": {1: 900, 4: 10}, "1": {4: 80}, "2": {}, "5 or more": {2: 3}}
    assert [(bar.get_y(), bar.get_height()) for bar in axes.patches if bar.get_height()] == [(0, 5), (5, 1)]


def counts(matrix, files, signatures, certain=None):
    columns = {"matches": matrix, "matches_without_unknown": certain or matrix}
    rows = [
        {"file": file, "signature": signature} | {name: cells[f][s] for name, cells in columns.items()}
        for f, file in enumerate(files)
        for s, signature in enumerate(signatures)
    ]
    return result("match", {"counts": rows}, signatures=len(signatures))


def hits(*rows):
    """Each is a query of 200 letters, a target, a start and an end."""
    filled = [
        {"query": query, "target": target, "query_start": start, "query_end": end}
        | {"query_coverage": (end - start) / 200, "identity": 0.5, "evalue": 1e-9}
        for query, target, start, end in rows
    ]
    return result("search", {"hits": filled}, program="blastp")


def comparison(rows, targets=(("chr", 1000),), queries=(("a", 300), ("b", 500))):
    sides = ("targets", targets), ("queries", queries)
    records = [{"role": role, "name": name, "length": length} for role, side in sides for name, length in side]
    names = "target_start", "target_end", "query", "query_start", "query_end", "strand", "cigar"
    alignments = [
        dict(zip(names, row, strict=True))
        | {"target": targets[0][0], "target_length": targets[0][1], "query_length": dict(queries)[row[2]]}
        for row in rows
    ]
    return result("compare", {"sequences": records, "alignments": alignments})


def test_the_spectrum_shows_its_peak_and_its_far_counts():
    peaked = spectrum({1: 90_000, 2: 40, 9: 300, 10: 500, 11: 280, 10**6: 1}, 10)
    near, whole = panels("kmers", peaked)
    drawn = {count: height for count, height in near.lines[0].get_xydata().tolist() if height}
    assert drawn == {1: 90_000, 2: 40, 9: 300, 10: 500, 11: 280}
    assert 500 < near.get_ylim()[1] < 1000
    assert [10**6, 1] in whole.lines[0].get_xydata().tolist()
    assert "Coverage peak at 10\N{MULTIPLICATION SIGN}" in texts("kmers", peaked)
    assert "31-mer spectrum, with no coverage peak" in texts("kmers", spectrum({1: 5}, None))


def test_the_heat_map_has_a_cell_for_each_file_and_signature():
    matrix = [[0, 5, 2], [7, 0, 0], [1, 1, 9], [0, 0, 0]]
    (axes,) = panels("match", counts(matrix, ["same", "same", "c", "d"], ["x", "y", "x"]))
    assert axes.collections[0].get_array().filled(0).T.tolist() == matrix
    assert (labels(axes.xaxis), labels(axes.yaxis)) == (["same", "same", "c", "d"], ["x", "y", "x"])


def test_the_heat_map_tells_present_from_uncertain_and_from_not_looked_for():
    (axes,) = panels("match", counts([[5, 7, None, 0]], ["f"], "abcd", certain=[[3, 0, None, 0]]))
    assert axes.collections[0].get_array().filled(0).T.tolist() == [[3, 0, 0, 0]]
    assert {text.get_position()[1]: text.get_text() for text in axes.texts} == {0.5: "3", 1.5: "?", 2.5: "\N{EN DASH}"}
    assert "only with unknown bases" in axes.get_xlabel()
    assert "Too long" in axes.get_xlabel()


def test_a_large_heat_map_keeps_the_most_matched_and_says_so():
    matrix = np.zeros((60, 100), int)
    matrix[:, [70, 3]] = np.arange(1, 61)[:, None]
    axes, _key = panels("match", counts(matrix, [f"f{n}" for n in range(60)], [f"s{n}" for n in range(100)]))
    assert (labels(axes.xaxis), labels(axes.yaxis)) == ([f"f{n}" for n in range(12, 60)], ["s3", "s70"])
    assert axes.collections[0].get_array().tolist() == [list(range(13, 61))] * 2
    assert axes.get_xlabel().splitlines() == [
        "The 2 of 100 signatures that have a match",
        "The 48 of 60 files that have the most matches",
    ]


@given(st.lists(st.lists(st.integers(-(10**12), 10**12) | st.integers(-300, 300))))
def test_a_histogram_is_exact_however_its_values_arrive(batches):
    histogram = Histogram()
    for batch in batches:
        histogram.add(np.array(batch, np.int64))
    assert +histogram.bars == Counter(value // histogram.width for batch in batches for value in batch)
    assert len(histogram.bars) <= MAX_BARS


def test_distributions_count_every_alignment():
    rows = [{"score": -3, "identity": 0.29}] * 9 + [{"score": 12, "identity": 1.0}] * 4
    scores, identities = panels("align", result("align", {"alignments": rows}))
    for axes, low, high in (scores, -3, 12), (identities, 250, 950):
        assert {round(bar.get_center()[0], 1): bar.get_height() for bar in axes.patches} == {low: 9, high: 4}
    assert len(panels("align", result("align", {"alignments": [{"score": 1}]}))) == 1


def bars(axes):
    return [(path.vertices[0, 0], path.vertices[3, 0]) for path in axes.collections[0].get_paths()]


def test_hits_lie_along_the_query_that_is_named():
    found = hits(("p", "t", 0, 50), *(("q", f"t{n}", n, 100 + n) for n in range(40)), ("r", "t", 5, 9))
    assert labels(panels("search", found)[0].yaxis) == ["p", "t"]
    axes = panels("search", found, "q")[0]
    assert (axes.get_xlim(), bars(axes)) == ((0, 200), [(n, 100 + n) for n in range(30)])
    assert axes.get_title() == "The best 30 of 40 hits"
    with pytest.raises(InputError, match="no query with a hit called 'z'"):
        panels("search", found, "z")


def test_a_query_is_found_by_part_of_its_name():
    found = hits(("sp|P1|A", "t", 0, 50), ("sp|B9LBJ3|X", "u", 0, 50), ("x:1-9", "v", 0, 50))
    assert labels(panels("search", found, "b9lbj3")[0].yaxis) == ["sp|B9LBJ3|X", "u"]
    assert labels(panels("search", found, "x:1-9")[0].yaxis) == ["x:1-9", "v"]


def test_a_popular_gene_hides_no_other_in_the_picture():
    popular = [("contig", f"t{n}", 0, 100) for n in range(50)]
    axes = panels("search", hits(*popular, ("contig", "rare", 120, 190)))[0]
    assert bars(axes) == [(0, 100)] * 29 + [(120, 190)]

    genes = [(at, at + 2) for at in range(100, 199, 3)]
    found = hits(*popular, *(("contig", "gene", *span) for span in genes))
    axes = panels("search", found)[0]
    assert (axes.get_title(), sorted(bars(axes))) == (
        "The best hit at each of 34 places, of 83 hits",
        [(0, 100), *genes],
    )
    axes = panels("search", found, "cont:101-108")[0]
    assert (axes.get_xlim(), bars(axes)) == ((101, 108), [(101, 102), (103, 105), (106, 108)])
    with pytest.raises(InputError, match="within the query's 200 letters"):
        panels("search", found, "300-400")


def test_the_dot_plot_lays_records_end_to_end_and_follows_gaps():
    rows = [(100, 200, "a", 0, 100, "+", "100="), (500, 610, "b", 10, 115, "-", "40=10D20=1X9=5I30=")]
    (axes,) = panels("compare", comparison(rows))
    assert [path.tolist() for path in axes.collections[0].get_segments()] == [
        [[100, 0], [200, 100]],
        [[500, 415], [540, 375], [550, 375], [580, 345], [580, 340], [610, 310]],
    ]


def test_records_of_one_name_keep_their_own_places():
    (axes,) = panels("compare", comparison([(0, 9, "a", 0, 9, "+", "9=")], queries=[("a", 300), ("a", 500)]))
    assert axes.collections[0].get_segments()[0].tolist() == [[0, 300], [9, 309]]


@pytest.mark.parametrize(
    ("region", "spans", "lines"),
    [
        (None, ((0, 1000), (0, 800)), 2),
        ("chr b", ((0, 1000), (300, 800)), 1),
        ("chr:0-90 b:10-60", ((0, 90), (310, 360)), 0),
        ("900-1300 0-5000", ((600, 1000), (0, 800)), 1),
        ("CH:0.5k - 1,000 B", ((500, 1000), (300, 800)), 1),
        ("b", ((0, 1000), (300, 800)), 1),
        ("0-500", ((0, 500), (0, 800)), 1),
    ],
)
def test_a_region_chooses_what_the_dot_plot_shows(region, spans, lines):
    compared = comparison([(100, 200, "a", 0, 100, "+", "100="), (550, 650, "b", 0, 100, "-", "100=")])
    assert draw(KINDS["compare"], compared, View(region=region)).frame.spans == spans
    assert len(panels("compare", compared, region)[0].collections[0].get_segments()) == lines


@pytest.mark.parametrize(
    ("region", "cause"), [("chr a b", "a blank between"), ("chr c", "no query called 'c'"), ("9-2 a", "is empty")]
)
def test_a_bad_region_is_explained(region, cause):
    with pytest.raises(InputError, match=cause):
        panels("compare", comparison([]), region)


def test_a_lines_mark_lies_where_it_is_drawn_and_names_its_row():
    compared = comparison([(100, 200, "a", 0, 100, "+", "100="), (500, 1000, "b", 0, 500, "-", "500=")])
    _, ((left, top, right, bottom), _), [mark] = draw(KINDS["compare"], compared, View(region="500-1000 b"))
    assert np.ravel(mark.points) == pytest.approx([left, top, right, bottom], abs=1e-4)
    assert (mark.label, mark.table, mark.filter) == ("b on chr", "alignments", ["row==1"])


def test_alignments_beyond_the_longest_are_dots(monkeypatch):
    monkeypatch.setattr("workers.engine.output.dot_plot.MAX_LINES", 5)
    monkeypatch.setattr("workers.engine.output.dot_plot.GROUP_BYTES", 1000)
    rows = [(20 * n, 20 * n + n + 1, "b", 10 * n, 11 * n + 1, "+", f"{n + 1}=") for n in range(40)]
    (axes,) = panels("compare", comparison(random.Random(1).sample(rows, 40)))
    assert sorted(path[0, 0] for path in axes.collections[0].get_segments()) == [700, 720, 740, 760, 780]
    dots = np.argwhere(axes.images[0].get_array()[..., 3]) / 480 * (800, 1000)
    assert dots == pytest.approx(np.array([(300 + 10.5 * n, 20.5 * n) for n in range(35)]), abs=3)


@pytest.mark.parametrize("name", ["<img src=x onerror=alert(1)>", r"$\frac{a$ $b_c$", "配列\x01&amp;"])
def test_names_stay_text(name):
    for kind, named in (
        ("match", counts([[1]], [name], [name])),
        ("search", hits((name, name, 0, 50))),
        ("compare", comparison([], targets=[(name, 9)], queries=[(name, 5), ("other", 5)])),
    ):
        assert sum(name.replace("\x01", "\ufffd") in text for text in texts(kind, named)) == 2


def test_long_names_stay_apart():
    files = [f"{'plate_' * 4}{well}{'_trimmed' * 3}.fq" for well in ("A1", "B12")]
    assert labels(panels("match", counts([[1], [2]], files, ["s"]))[0].xaxis) == ["…A1…", "…B12…"]


def test_a_result_with_no_rows_says_so():
    assert texts("kmers", spectrum({}, None)) == ["No 31-mers were counted"]
    assert texts("match", counts([[0] * 50], ["f"], ["s"] * 50)) == ["No signature has a match"]
    assert texts("align", result("align", {})) == ["No pair was aligned"]
    assert texts("search", hits()) == ["No query has a hit"]
    assert "0 alignments in all" in texts("compare", comparison([], queries=[]))


def test_threads_keep_to_their_own_themes():
    def corner(theme):
        picture = draw(KINDS["kmers"], spectrum({1: 5}, None), View(format="png", theme=theme, width=400))
        image = Image.open(io.BytesIO(picture.content))
        return image.width, "#" + bytes(image.getpixel((0, 0))[:3]).hex()

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(corner, [*PALETTES] * 2)) == [(800, each.paper) for each in PALETTES.values()] * 2


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_spec_names_only_what_it_has(kind):
    assert set(kind.main_params) <= set(kind.params.model_fields)
    assert set(kind.headline) <= set(kind.summary.model_fields)
    assert set(re.findall(r"{(\w+)}", kind.plot.row_region or "")) <= set(kind.tables[0].schema.names)
    assert kind.plot.region_column in (None, *kind.tables[0].schema.names)
    assert all(set(table.leading) <= set(table.schema.names) for table in kind.tables)
