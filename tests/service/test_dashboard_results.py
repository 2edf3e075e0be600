"""A result's picture and tables as one view, in a real browser."""

import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from benchmarks.service import PATIENCE
from tests.support.browser import (
    add_files,
    download,
    expect,
    figures,
    picture,
    press,
    reaches,
    rows,
    show_alignments,
    show_job,
)
from workers.engine.kinds.synthetic import Synthetic, fasta, reverse_complement

pytestmark = pytest.mark.browser

COMMON, RARE = "GATTACAGGCTTAACC", "TCCGATAGGCTAAGTT"


def show_matches(page, server):
    """Of the 62 rows, the two of `rare` are in the second file, at 40 and 50."""
    reads = {f"read{n}": "C" * n + COMMON + "AA" + RARE * (n in (40, 50)) for n in range(60)}
    samples = {"a.fa": fasta(dict([*reads.items()][:30])), "b, 1=2.fa": fasta(dict([*reads.items()][30:]))}
    files = {"samples": samples, "signatures": {"panel.fa": fasta({"common": COMMON, "rare": RARE})}}
    return show_job(page, server, "match", files, metadata='{"name": "Soil 7"}')


def place_of(page, wanted, across=0.5, down=0.5):
    """On the screen, of a point between the ends of the first mark that is `wanted`."""
    image = picture(page)
    image.scroll_into_view_if_needed()
    marks = page.request.get(image.get_attribute("src") + "&format=json").json()["marks"]
    (x0, y0), *_, (x1, y1) = next(filter(wanted, marks))["points"]
    box = image.bounding_box()
    return box["x"] + box["width"] * (x0 + across * (x1 - x0)), box["y"] + box["height"] * (y0 + down * (y1 - y0))


def column(page, name):
    place = [each.strip() for each in page.locator(".rows th").all_text_contents()].index(name)
    return page.locator(f".rows td:nth-child({place + 1})")


def add_filter(page, name, comparison, value):
    press(page, "Filter")
    page.get_by_label("Column", exact=True).select_option(name)
    page.get_by_label("Comparison").select_option(label=comparison)
    page.get_by_label("Value", exact=True).fill(value)
    page.keyboard.press("Enter")


def test_a_cell_shows_its_rows_and_a_link_and_a_download_carry_them(page, server):
    show_matches(page, server)
    page.mouse.move(*(cell := place_of(page, bool, 0.75, 0.75)))
    expect(page.locator(".tip")).to_have_text("rare · b, 1=2.fa")
    page.mouse.click(*cell)
    expect(rows(page)).to_contain_text(["read40", "read50"])
    press(page, "start")
    press(page, "start")
    press(page, "Columns")
    page.get_by_label("edits").uncheck()
    press(page, "Show these")
    expect(page).to_have_url(re.compile("columns="))
    page.reload()
    expect(rows(page)).to_contain_text(["read50", "read40"])
    expect(page.locator(".marks .chosen")).to_have_count(1)
    expect(page.get_by_role("button", name="edits")).to_have_count(0)
    assert download(page, "BED") == b"read50\t68\t84\trare\t0\t+\nread40\t58\t74\trare\t0\t+\n"
    for link, name in ("TSV", "Soil_7-match-matches-filtered.tsv"), ("PNG", "Soil_7-match.png"):
        with page.expect_download() as started:
            press(page, link, "link")
        assert started.value.suggested_filename == name
        assert b"edits" not in Path(started.value.path()).read_bytes()
    press(page, "Remove signature = rare")
    expect(page.get_by_text("Download 32 rows")).to_be_visible()


def test_every_table_is_searched_filtered_and_sorted(page, server):
    show_matches(page, server)
    page.get_by_label("Search this table").fill("READ5")
    expect(rows(page)).to_have_count(12)
    add_filter(page, "start", "is at least", "57")
    add_filter(page, "signature", "is not", "rare")
    expect(column(page, "sample")).to_have_text(["read57", "read58", "read59"])
    add_filter(page, "end", "is under", "many")
    expect(page.get_by_role("alert")).to_contain_text("takes a number")
    press(page, "Remove end < many")
    page.get_by_label("Search this table").fill("nobody")
    press(page, "Show all rows")
    expect(page.get_by_label("Search this table")).to_have_value("")
    expect(rows(page)).to_have_count(25)

    page.get_by_role("button", name="Counts").click()
    expect(rows(page)).to_have_count(4)
    press(page, "matches")
    expect(column(page, "matches")).to_have_text(["0", "2", "30", "30"])
    page.get_by_label("Search this table").fill("30")
    expect(column(page, "signature")).to_have_text(["common", "common"])


def test_a_table_leads_with_what_matters_keeps_its_scroll_and_takes_few_tab_stops(page, server):
    page.set_viewport_size({"width": 420, "height": 800})
    draw = Synthetic(1)
    allele = draw.dna(40)
    show_alignments(page, server, "align", {f"q{n}": draw.mutate(allele, 0.1) for n in range(60)}, {"t": allele})
    expect(page.locator(".rows th")).to_contain_text(["Actions", "query", "target", "identity", "score"])
    scroller = page.locator(".rows .scroller")
    scroller.evaluate("element => element.scrollLeft = 300")
    press(page, "Next page")
    expect(rows(page).first).to_contain_text("q25")
    assert scroller.evaluate("element => element.scrollLeft") == 300

    page.get_by_role("button", name="Alignments").focus()
    stops = 0
    while page.locator("section[aria-label=Tables] :focus").count():
        page.keyboard.press("Tab")
        stops += 1
    assert stops == 7
    page.get_by_role("button", name="query", exact=True).focus()
    for key in "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(page.get_by_role("dialog", name="q26 on t")).to_be_visible()


def test_a_line_shows_its_alignment_and_regions_take_printed_numbers(page, server):
    genome = Synthetic(1).dna(6000)
    queries = {"first": genome[:2000], "second": reverse_complement(genome[3000:5000])}
    show_alignments(page, server, "compare", queries, {"chr": genome})
    page.get_by_label("Region").fill("chr:2,500-5.5k SEC")
    page.keyboard.press("Enter")
    expect(picture(page)).to_have_attribute("src", re.compile("region="))
    assert page.request.get(picture(page).get_attribute("src")).headers["x-plot-region"] == "2500-5500 2000-4000"
    page.mouse.click(*place_of(page, bool))
    expect(page.get_by_role("dialog", name="second on chr")).to_contain_text(f"Target 3001 {genome[3000:3080]} 3080")
    page.reload()
    expect(page.get_by_role("dialog", name="second on chr")).to_contain_text(f"Query  2000 {genome[3000:3080]} 1921")
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("alignment"))
    expect(rows(page)).to_have_count(1)
    expect(page.get_by_label("Region")).to_have_value("chr:2,500-5.5k SEC")


def test_a_swipe_over_the_plot_scrolls_the_page(page, server):
    page.set_viewport_size({"width": 420, "height": 700})
    genome = Synthetic(1).dna(3000)
    show_alignments(page, server, "compare", {"q": genome}, {"t": genome})
    touch = page.context.new_cdp_session(page)
    touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    (x, y), before = place_of(page, bool), page.evaluate("scrollY")
    for step, phase in enumerate(["touchStart", *["touchMove"] * 8]):
        touch.send(
            "Input.dispatchTouchEvent", {"type": phase, "touchPoints": [{"x": x + 2 * step, "y": y - 12 * step}]}
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function("before => scrollY > before + 50", arg=before)
    assert "region" not in page.url


def test_queries_are_listed_and_found_by_a_part_and_a_hit_shows_its_alignment(page, server):
    draw = Synthetic(1)
    queries = {name: draw.protein(90) for name in ("sp|P12345|ONE", "sp|B9LBJ3|TWO", "tr|Q00001|THREE")}
    targets = {f"{name[3:9]}_{n}": letters[10 * n :] for name, letters in queries.items() for n in range(2)}
    show_alignments(page, server, "search", queries, targets)
    press(page, "Choose a query")
    expect(page.locator(".values button")).to_have_text([f"{name}2 rows" for name in sorted(queries)])
    page.get_by_label("Part of a name").fill("three")
    expect(page.locator(".values button")).to_have_count(1)
    page.locator(".values button").click()
    expect(column(page, "target")).to_have_text(["Q00001_0", "Q00001_1"])
    expect(page.get_by_label("Region")).to_have_value("tr|Q00001|THREE")

    page.get_by_label("Region").fill("b9lbj3")
    page.keyboard.press("Enter")
    expect(column(page, "target")).to_have_text(["B9LBJ3_0", "B9LBJ3_1"])
    page.mouse.click(*place_of(page, lambda mark: mark["label"] == "B9LBJ3_1"))
    shown = figures(page)
    assert shown["Positives"] == "80 (100%)"
    assert float(shown["Bits"]) == pytest.approx(float(column(page, "bits").text_content()), abs=0.06)
    expect(page.get_by_role("dialog")).to_contain_text(f"Query  11 {queries['sp|B9LBJ3|TWO'][10:]} 90")


def test_more_queries_follow_one_whose_name_starts_with_a_sign(page, server):
    names, allele = [*(f"={n:03}" for n in range(100)), "last"], Synthetic(1).dna(40)
    show_alignments(page, server, "search", dict.fromkeys(names, allele), {"t": allele})
    press(page, "Choose a query")
    press(page, "Show more")
    expect(page.locator(".values .clipped")).to_have_text(names)


def test_a_batchs_cell_shows_its_findings_and_its_samples_sort(page, server):
    draw = Synthetic(4)
    genes = {name: draw.dna(300) for name in ("mecA", "tetK")}
    samples = {"one": genes["mecA"], "two": genes["mecA"] + draw.dna(100) + genes["tetK"]}
    files = [
        ("sample_sheet", ("s.csv", "sample,fastq_1,Ct <30\none,one.fa,yes\ntwo,two.fa,no\n")),
        *(
            ("files", (f"{name}.fa", fasta({name: draw.dna(500) + bases + draw.dna(500)})))
            for name, bases in samples.items()
        ),
        ("references", ("genes.fa", fasta(genes))),
    ]
    batch = server.post(f"/v1/batches?wait={PATIENCE}", data={"kind": "screen"}, files=files).json()
    page.goto(f"/#/batches/{batch['id']}")
    page.mouse.click(*place_of(page, bool, 0.75, 0.75))
    expect(page.locator(".rows tbody tr")).to_have_text([re.compile("^twosucceededtetKexact")])
    page.get_by_role("button", name="Samples", exact=True).click()
    heading = page.get_by_role("button", name="genes", exact=True)
    heading.evaluate("heading => { heading.click(); heading.click(); }")  # before the first click's rows can come
    expect(column(page, "sample")).to_have_text(["two", "one"])
    headings = [each.strip() for each in page.locator(".rows th").all_text_contents()]
    assert headings.index("genes") < headings.index("Ct <30") < headings.index("job")
    add_filter(page, "Ct <30", "is", "yes")
    expect(column(page, "sample")).to_have_text(["one"])
    expect(page.locator(".chip")).to_have_text("Ct <30 = yes")


def region(page):
    return parse_qs(urlsplit(picture(page).get_attribute("src")).query).get("region", [None])[0]


def test_a_table_pages_and_its_place_can_be_shared(page, server):
    job = show_job(page, server, "kmers", {"reads": Synthetic(1).dna(1100)}, keep_kmers=True)
    kmers = [row["kmer"] for row in server.result(job, table="kmers", format="json").json()]
    page.get_by_role("toolbar", name="Tables").get_by_role("button", name="Kmers").click()
    press(page, "Last page")
    expect(rows(page)).to_contain_text(kmers[1050:])
    page.get_by_label("First row").fill("501")
    page.keyboard.press("Enter")
    page.reload()
    expect(rows(page)).to_contain_text(kmers[500:525])


def test_small_numbers_are_not_shown_as_zero(page, server):
    def with_evalues(route):
        [hit] = (response := route.fetch()).json()
        route.fulfill(response=response, json=[hit | {"evalue": evalue} for evalue in evalues])

    evalues = 0.0023, 4.5
    page.route("**/result?*", with_evalues)
    show_job(page, server, "search", dict.fromkeys(["queries", "targets"], Synthetic(1).protein(80)))
    expect(rows(page)).to_contain_text(["2.30e-3", "4.50e+0"])
    evalues = (0.0,)
    press(page, "evalue")
    expect(rows(page)).to_have_count(1)
    expect(rows(page)).not_to_contain_text("0.0000")
    percents = "import('/static/js/core/text.js').then(({ percent }) => [0, 0.0003, 0.9999, 1].map(percent))"
    assert page.evaluate(percents) == ["0%", "<0.1%", "99.9%", "100%"]


def test_isolates_get_a_heat_map_and_a_vcf(page):
    draw = Synthetic(2)
    genome = draw.dna(4000)
    page.goto("/#/new/compare")
    add_files(page, "queries", {f"{name}.fa": fasta({name: draw.mutate(genome, 0.004)}) for name in "abc"})
    add_files(page, "targets", {"reference.fa": fasta({"t": genome})})
    page.get_by_label("Report", exact=True).select_option("best")
    page.get_by_label("Keep variants").check()
    press(page, "Run job")
    reaches(page, "Succeeded")
    picture(page)
    assert b"SNPs between 3 genomes" in download(page, "SVG")
    press(rows(page).first, "Plot")
    assert region(page).startswith("t:")
    press(page, "Show all")
    page.get_by_role("button", name="Distances").click()
    expect(rows(page)).to_have_count(3)
    assert download(page, "PHYLIP").startswith(b"3\na.fa")
    page.get_by_role("button", name="Variants").click()
    assert b"FORMAT\ta.fa\tb.fa\tc.fa\nt\t" in download(page, "VCF")


def test_the_dot_plot_zooms(page, server):
    genome = Synthetic(1).dna(4000)
    show_job(page, server, "compare", {"queries": fasta({"q": genome[:2000]}), "targets": fasta({"t": genome})})
    picture(page).scroll_into_view_if_needed()
    box = page.locator(".zoom").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.25, box["y"] + box["height"] * 0.1)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.5, box["y"] + box["height"] * 0.5)
    page.mouse.up()
    assert [*map(int, re.split("[- ]", zoomed := region(page)))] == pytest.approx([1000, 2000, 1000, 1800], abs=10)
    page.reload()
    assert region(page) == zoomed
    press(page, "Show all")
    assert region(page) is None
    press(page, "Plot")
    assert region(page) == "t:0-2000 q:0-2000"
    page.get_by_label("Region").fill("t nobody")
    page.keyboard.press("Enter")
    press(page.get_by_role("alert").filter(has_text="no query called 'nobody'"), "Start over")
    assert region(page) is None
