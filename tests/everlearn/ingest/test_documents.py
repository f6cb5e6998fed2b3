import gzip
import io
import json

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from reportlab.platypus import PageBreak, Paragraph, Table

from everlearn.core.errors import InvalidInput, TooLarge
from everlearn.core.folders import write_zip
from everlearn.qa.rows import MAX_PASSAGE_CHARS
from tests.everlearn.ingest import documents
from tests.everlearn.ingest.documents import (
    HTML,
    MARKDOWN,
    PASSAGES,
    TABLE,
    TEXT,
    pdf,
    pdf_of,
    scanned_page,
    word,
)
from tests.everlearn.ingest.reading import read


def rows_of(content, name="", **arguments):
    return [json.loads(entry.content) for entry in read(content, name=name, **arguments).entries]


def texts_of(content, name):
    return [row["passage"] for row in rows_of(content, name)]


def zipped(files):
    named = ((name, io.BytesIO(one.encode() if isinstance(one, str) else one)) for name, one in files.items())
    write_zip(named, file := io.BytesIO())
    return file.getvalue()


FORMATS = {
    "fees.md": lambda: MARKDOWN,
    "windows.MD": lambda: MARKDOWN.replace("\n", "\r\n").encode("utf-16"),
    "fees.md.gz": lambda: gzip.compress(MARKDOWN.encode()),
    "fees.txt": lambda: TEXT,
    "fees.html": lambda: HTML,
    "page": lambda: HTML.encode("cp1252"),
    "fees.docx": word,
    "ruled.pdf": pdf,
    "unruled.pdf": lambda: pdf(is_ruled=False),
    "row.json": lambda: json.dumps({"document": MARKDOWN}),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_passages_and_no_struck_out_price(name):
    rows = rows_of(FORMATS[name](), name)
    assert [(row.get("section"), row["passage"]) for row in rows] == PASSAGES
    assert {row["title"] for row in rows} == {"Our fees"}
    assert [row.get("page") for row in rows] == ([1, 1, 1, 2] if name.endswith("pdf") else [None] * 4)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("scan.pdf", lambda: pdf_of([scanned_page()]), "scanned"),
        ("locked.pdf", lambda: pdf(encrypt="secret"), "encrypted"),
        ("cut.pdf", lambda: pdf()[:1_500], "damaged"),
        ("noise.pdf", lambda: b"%PDF-1.4 " + bytes(range(256)) + b"%%EOF", "damaged"),
        ("cut.docx", lambda: word()[:3_000], "damaged.*Word"),
        ("bad.docx", lambda: zipped({"[Content_Types].xml": "<", "word/document.xml": "<"}), "damaged"),
        ("locked.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "password.*docx"),
        ("app.html", lambda: "<html><script>render()</script></html>", "no text"),
        ("deep.html", lambda: "<div>" * 5_000 + "Hello.", "nested|its end"),
        ("rows.txt", lambda: "my card is late\tcard\nhello there\tgreet\n", "set `columns`"),
    ],
)
def test_a_file_that_cant_be_read_is_refused_with_the_cause(name, make, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(make(), name=name)


def test_a_scanned_page_among_others_is_reported():
    upload = read(pdf(more=[PageBreak(), scanned_page()]), name="fees.pdf")
    assert len(upload.entries) == 4 and "page 3: there is no text" in upload.problems[0].reason


def test_a_table_keeps_its_header_over_the_page():
    rows = [TABLE[0], *([f"Card {number}", f"£{number}", "£9"] for number in range(60))]
    texts = texts_of(pdf_of([Table(rows, 100, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")])]), "fees.pdf")
    assert texts == [f"Card: Card {number}; Yearly fee: £{number}; Cash limit: £9" for number in range(60)]


def test_a_cell_of_several_lines_stays_in_its_row():
    rows = [["To", "Fee"], ["United\nKingdom", "£1"], ["Rest of\nthe world", "£15"]]
    text = Paragraph(documents.LONG)
    assert texts_of(pdf_of([text, Table(rows, 100, spaceBefore=12)]), "post.pdf")[1:] == [
        "To: United Kingdom; Fee: £1",
        "To: Rest of the world; Fee: £15",
    ]


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ([["Monday", "9am to 5pm"], ["Sunday", "Closed"]], "Sunday: Closed"),
        ([["Plan", "Price"], ["Basic", "£5"]], "Plan: Basic; Price: £5"),
        ([["Country", "Carrier"], ["France", "La Poste"]], "Country: Carrier\nFrance: La Poste"),
    ],
)
def test_a_first_row_is_a_header_only_if_it_is_unlike_the_others(rows, last):
    table = "".join("<tr><td>" + "<td>".join(row) for row in rows)
    assert texts_of(f"<table>{table}</table>", "table.html")[-1] == last


def test_merged_cells_count_in_each_of_their_places():
    table = """<table><tr><th rowspan=2>Zone<th rowspan=2>Size<th colspan=2>Price<tr><th>Slow<th>Fast
    <tr><td rowspan=2>EU<td>Small<td>£4<sup>1</sup><td>£8<tr><td>Large<td colspan=2>£12</table>"""
    assert texts_of(table, "post.html") == [
        "Zone: EU; Size: Small; Price Slow: £4^1; Price Fast: £8",
        "Zone: EU; Size: Large; Price Slow: £12; Price Fast: £12",
    ]


def sections_of(content, name="page.html"):
    start = "<h1>Fees</h1>" if name == "page.html" else ""
    return [(row.get("section"), row["passage"]) for row in rows_of(start + content, name)]


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def word_list():
    document = docx.Document()
    for text in ("UK", "Slow: £3", "Fast: £6", "Ireland", "Slow: £9"):
        document.add_paragraph(text, "List Bullet 2" if "£" in text else "List Bullet")
    return saved(document)


NESTED_LISTS = {
    "list.md": lambda: "- UK\n  - Slow: £3\n  - Fast: £6\n- Ireland\n  - Slow: £9",
    "loose.md": lambda: "1. **UK**\n\n   - Slow: £3\n   - Fast: £6\n\n2. **Ireland**\n\n   - Slow: £9",
    "bullets.txt": lambda: "- UK\n  - Slow: £3\n  - Fast: £6\n- Ireland\n  - Slow: £9",
    "spaced.txt": lambda: "* UK\n\n\t* Slow: £3\n\t* Fast: £6\n\n* Ireland\n\n\t* Slow: £9",
    "indented.txt": lambda: "UK\n    Slow: £3\n    Fast: £6\n\nIreland\n    Slow: £9",
    "beside.html": lambda: (
        "<ul><li>UK</li><ul><li>Slow: £3<li>Fast: £6</ul><li>Ireland<ul><li>Slow: £9</ul></ul>"
    ),
    "list.docx": word_list,
}


@pytest.mark.parametrize("name", NESTED_LISTS)
def test_a_nested_item_keeps_its_parent(name):
    assert texts_of(NESTED_LISTS[name](), name) == ["UK. Slow: £3", "UK. Fast: £6", "Ireland. Slow: £9"]


def test_a_deep_item_keeps_every_parent_and_the_lists_introduction():
    source = "We charge:\n\n- EU\n  - Spain\n    - Slow: £3\n  - Italy: £4\n- Elsewhere: £9"
    assert texts_of(source, "post.md") == [
        f"We charge:\n{text}" for text in ("EU. Spain. Slow: £3", "EU. Italy: £4", "Elsewhere: £9")
    ]


def test_a_hanging_line_stays_in_its_item():
    source = "- The student plan costs £5 a month.\n  Only for the first 12 months.\n- Others pay £9."
    assert texts_of(source, "plans.txt") == [source.replace("\n  ", "\n")]


def test_steps_with_parts_stay_in_one_passage():
    source = "1. Unplug these\n   - The hub\n   - The phone\n2. Wait."
    assert texts_of(source, "reset.md") == ["Unplug these: The hub; The phone\nWait."]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("✓", "; Price: ✓"),
        ("-", "; Price: -"),
        ("![Ask us](ask.png)", "; Price: Ask us"),
        ("<svg><title>No</title></svg>", "; Price: No"),
        ('<span aria-hidden="true">✗</span>', "; Price: ✗"),
        ('<i class="tick"></i>', ""),
        ("~~£9~~", ""),
        ("", ""),
    ],
)
def test_a_row_with_no_words_for_a_value_is_kept_and_names_no_other(cell, value):
    source = f"# Plans\n\n|Plan|Price|\n|-|-|\n|Large|{cell}|\n|Basic|£5|"
    assert texts_of(source, "plans.md") == [f"Plan: Large{value}", "Plan: Basic; Price: £5"]


def test_word_gives_a_cells_picture_its_alt_text_and_drops_what_a_style_strikes_out():
    document = docx.Document()
    document.styles.add_style("Was", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.strike = True
    table = document.add_table(2, 3)
    for cell, text in zip(table._cells, ["Plan", "Phone", "Price", "Basic", "", "£5"], strict=True):
        cell.text = text
    Image.new("1", (1, 1)).save(tick := io.BytesIO(), "png")
    table.cell(1, 1).paragraphs[0].add_run().add_picture(tick)._inline.docPr.set("descr", "Yes")
    table.cell(1, 2).paragraphs[0].add_run("£8", "Was")
    assert texts_of(saved(document), "plans.docx") == ["Plan: Basic; Phone: Yes; Price: £5"]


@pytest.mark.parametrize(
    ("group", "second"), [("<th colspan=2>{}", "Fast"), ("<td><b>{}</b><td>", "Fast"), ("<td>{}<td>", "Slow")]
)
def test_a_row_heads_others_if_it_is_set_apart_or_they_need_it(group, second):
    rows = [
        "<th>Post<th>Fee",
        group.format("UK"),
        "<td>Slow<td>£3",
        group.format("EU"),
        f"<td>{second}<td>£9",
    ]
    texts = texts_of(f"<table><tr>{'<tr>'.join(rows)}</table>", "post.html")
    assert texts == ["UK. Post: Slow; Fee: £3", f"EU. Post: {second}; Fee: £9"]


@pytest.mark.parametrize(
    ("row", "last"),
    [
        ("<th>Plan<th>Yearly", "Plan: Basic; Yearly: £50"),
        ("<th>Extra<th>Once", "Extra: Basic; Once: £50"),
        ("<td>Plan<td>12 months", "Plan: Basic; 12 months: £50"),
        ("<th colspan=2>Firms<tr><th>Plan<th>Yearly", "Firms. Plan: Basic; Yearly: £50"),
        ("<td><b>Pro</b><td><b>Ask us</b>", "Plan: Basic; Monthly: £50"),
        ("<th>Total<th>£5", "Plan: Basic; Monthly: £50"),
    ],
)
def test_a_second_header_names_the_rows_below_it(row, last):
    table = f"<table><tr><th>Plan<th>Monthly<tr><td>Basic<td>£5<tr>{row}<tr><td>Basic<td>£50</table>"
    texts = texts_of(table, "plans.html")
    assert (texts[0], texts[-1]) == ("Plan: Basic; Monthly: £5", last)


@pytest.mark.parametrize(
    ("tab", "panel"),
    [
        ("<button role=tab aria-controls={id}>{name}</button>", "<div role=tabpanel id={id} hidden>"),
        ("<li><a href=#{id}>{name}</a></li>", "<div class=pane id={id}>"),
        ("<button data-show={id}>{name}</button>", "<div id={id} style='display:none'>"),
        ("<span id={id}>{name}</span>", "<div role=tabpanel aria-labelledby={id}>"),
        ("<button>{name}</button>", "<div hidden>"),
        ("", "<button class=accordion>{name}</button><div style='display:none'>"),
        ("", "<button class=accordion>{name}</button><div class=panel>"),
        ("", "<div class=head>{name}</div><div class=body hidden>"),
        ("<button>{name}</button>", "<div class=closed>"),
        ("<li><a href=#{id}>{name}</a></li>", "<div class=closed id={id}>"),
        ("", "<div class=head>{name}</div><div class=closed>"),
    ],
)
def test_a_panel_is_read_under_its_own_label(tab, panel):
    places = [{"id": "a", "name": "UK", "fee": "£3"}, {"id": "b", "name": "Ireland", "fee": "£9"}]
    tabs = "".join(tab.format(**one) for one in places)
    panels = "".join((panel + "<h2>Post</h2><p>It costs {fee}.</p></div>").format(**one) for one in places)
    sheet = "<style>.closed { display: none }</style>"
    assert sections_of(f"{sheet}<ul>{tabs}</ul><div>{panels}</div><p>Returns are free.</p>") == [
        ("UK > Post", "It costs £3."),
        ("Ireland > Post", "It costs £9."),
        (None, "Returns are free."),
    ]


def test_a_button_after_a_price_labels_nothing_and_a_hidden_price_is_no_panel():
    plans = "<div>Basic is £5.</div><button>Buy Basic</button><div>Pro is £9.</div><button>Buy Pro</button>"
    page = f"{plans}<div>Max is £20.</div><h2>Setup</h2><div hidden>It is £1.</div><div>It is £2.</div>"
    assert sections_of(page) == [(None, "Basic is £5.\nPro is £9.\nMax is £20."), ("Setup", "It is £2.")]


@pytest.mark.parametrize(
    ("name", "card"),
    [
        ("page.html", "<div><h3>{}</h3><h2>{}</h2><p>a month</p></div>"),
        ("page.html", "<div><h2>{1}</h2><p>a month</p><h3>{0}</h3></div>"),
        ("page.html", "<div><div>{}</div><div>{}</div><div>a month</div></div>"),
        ("page.md", "### {}\n## {}\na month\n"),
        ("page.md", "## {}\n### {}\na month\n"),
    ],
)
def test_a_price_card_keeps_its_name_and_its_price_together(name, card):
    found = sections_of(card.format("Basic", "£10") + card.format("Pro", "£30"), name)
    assert [(section, text.removeprefix(f"{section}\n")) for section, text in found] == [
        ("Basic", "£10\na month"),
        ("Pro", "£30\na month"),
    ]


def test_a_price_card_may_hold_a_closed_part():
    card = "<div><h2>{1}</h2><h3>{0}</h3><details><summary>More</summary>Ask us.</details></div>"
    found = sections_of(card.format("Basic", "£10") + card.format("Pro", "£30"))
    assert found[2:] == [("Pro", "£30"), ("Pro > More", "Ask us.")]


def test_headings_that_name_amounts_stay_headings():
    source = "# Post\n## Orders over £50\nIt is free.\n## Orders under £50\nIt costs £3."
    assert [section for section, _ in sections_of(source, "post.md")] == [
        "Orders over £50",
        "Orders under £50",
    ]


@pytest.mark.parametrize("name", ["page.html", "page.md"])
def test_notes_and_introduced_links_are_kept_and_other_links_are_not(name):
    links = "<ul><li><a href=/l>Leeds</a><li><a href=/y>York</a></ul>"
    page = (
        f"<aside>No refunds.</aside><p>We are in:</p>{links}<p>Come in.</p>{links}<aside>See {links}</aside>"
    )
    assert sections_of(page, name) == [(None, "No refunds.\nWe are in:\nLeeds\nYork\nCome in.")]


@pytest.mark.parametrize(
    "rules",
    [
        ".was { display: none }",
        "@media screen { p .was { VISIBILITY: Hidden } }",
        "span { display: none } .now { display: inline } .now::after, .now:hover { display: none }",
        ".was { display: none !important } p span.was { display: inline } p:not(.absent) .was { color: red }",
        ".was { display: none } @media print { .was { display: inline } .now { display: none } }",
        ".was { display: none } @media (max-width: 600px) { .now { display: none } }",
        "span { display: none } @media (min-width: 600px) { .now { display: inline } }",
        "html, body, .was { display: none }",
        ".was { text-decoration: line-through }",
        "@media screen { .was { TEXT-DECORATION-LINE: line-through } }",
        "span.now { text-decoration: none } span { text-decoration: red line-through }",
        ".was { text-decoration: line-through } .now:hover, .now::after { text-decoration: line-through }",
        "a:unknown { text-decoration: line-through } p > :first-child { text-decoration: line-through",
    ],
)
def test_what_the_pages_style_sheet_hides_or_strikes_out_is_left_out(rules):
    page = f"<style>{rules}</style><p>It costs <span class=was>£48</span><span class=now>£39</span>.</p>"
    assert sections_of(page) == [(None, "It costs £39.")]


def test_a_page_that_is_hidden_until_its_script_has_run_is_read():
    page = "<style>#app { display: none }</style><div id=app><h1>Fees</h1><p>It costs £39.</p></div>"
    assert texts_of(page, "fees.html") == ["It costs £39."]


def test_a_table_used_for_layout_gives_no_menu_and_no_logo():
    menu = "<table><tr><th>Menu<tr><td><ul><li><a href=/a>Home</a><li><a href=/b>Shop</a></ul></table>"
    page = f"<table><tr><td><img alt=Logo><td>{menu}<td><p>It costs £3.</p></table>"
    assert sections_of(page) == [(None, "It costs £3.")]


def test_a_control_character_beside_text_that_is_left_out_is_harmless():
    assert sections_of("<p>It costs<s>£5</s>\f£3&#1;.</p>") == [(None, "It costs £3.")]


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["Fee", "is", "£4.50", "low.", "Dr. Li", "\n\n", "\n", "x" * 300]), min_size=1)
)
def test_cutting_loses_no_word_and_keeps_passages_short(parts):
    text = "It starts, " + " ".join(parts * 9) + " and ends."
    rows = rows_of(text, "note.txt")
    assert max(len(row["passage"]) for row in rows) <= MAX_PASSAGE_CHARS
    kept = (f"{row['title']} {row.get('section', '')} {row['passage']}" for row in rows)
    assert set(" ".join(kept).split()) >= set(text.split())


def test_a_folder_takes_documents_and_faqs_and_names_the_files_that_it_cant_read():
    files = {
        "help/a.md": MARKDOWN,
        "help/faq.csv": "Question;Answer\nFee?;None.",
        "help/logo.png": b"\x89PNG",
    }
    files |= {"help/~$b.docx": "lock", "help/cut.pdf": "%PDF-1.4", "help/old.doc": "x"}
    upload = read(zipped(files))
    assert len(upload.entries) == 5
    assert [problem.reason.rpartition(" ")[2] for problem in upload.problems] == [
        "'help/cut.pdf'",
        "'help/old.doc'",
    ]


@pytest.mark.parametrize("limit", ["max_upload_rows", "max_row_chars"])
def test_the_upload_limits_hold(limit):
    with pytest.raises(TooLarge, match=limit.upper()):
        read(documents.MARKDOWN, name="fees.md", **{limit: 3})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("faq.csv", "Question,Answer,Category\nFee?,None.,"),
        ("faq.md", "| Question | Answer |\n| --- | --- |\n| Fee? | None. |"),
        ("faq.json", '{"faqs": [{"question": "Fee?", "answer": "None.", "source": "web"}]}'),
    ],
)
def test_questions_and_answers_with_no_passage_are_an_faq(name, content):
    assert rows_of(content, name) == [{"question": "Fee?", "answer": "None."}]


def test_stored_rows_upload_again_as_they_are():
    rows = [
        *rows_of(pdf(), "fees.pdf"),
        {"question": "Fee?", "answer": "None.", "url": "https://example.org"},
        {"question": "Cost?", "tied_to": "Fee?", "source_heading": "Fee?"},
    ]
    assert rows_of("\n".join(map(json.dumps, rows))) == rows


@pytest.mark.parametrize(
    "item",
    ["<details><summary>{}</summary>{}</details>", "<dl><dt>{}</dt><dd>{}</dd></dl>"],
    ids=["details", "dl"],
)
@pytest.mark.parametrize("heading", ["<h3>Post</h3>", "<p><b>Post</b></p>"])
def test_a_summary_or_a_term_names_all_that_is_under_it_and_nothing_after(item, heading):
    items = "".join(
        item.format(name, f"{heading}<p>It costs {fee}.</p>") for name, fee in (("UK", "£3"), ("EU", "£9"))
    )
    assert sections_of(f"<p><b>Abroad</b></p>{items}<p>Returns are free.</p>") == [
        ("Abroad > UK > Post", "It costs £3."),
        ("Abroad > EU > Post", "It costs £9."),
        ("Abroad", "Returns are free."),
    ]


def test_a_deep_section_keeps_its_outermost_heading():
    part = "## {}\n### Parcels\n#### Large\n##### Express\nIt costs {}.\n"
    assert sections_of("# Post\n" + part.format("UK", "£3") + part.format("EU", "£9"), "post.md") == [
        ("UK > Parcels > Large > Express", "It costs £3."),
        ("EU > Parcels > Large > Express", "It costs £9."),
    ]


def test_word_gives_what_a_field_shows():
    document = docx.Document()
    paragraph = document.add_paragraph("It costs ")
    shown = paragraph.add_run("£5")._r
    field = docx.oxml.OxmlElement("w:fldSimple", {docx.oxml.ns.qn("w:instr"): "DOCPROPERTY Price"})
    shown.addprevious(field)
    field.append(shown)
    paragraph.add_run(" a day.")
    assert texts_of(saved(document), "fees.docx") == ["It costs £5 a day."]


@pytest.mark.parametrize("cell", ["<th><h3>{}</h3>", "<td><h2>{}</h2>"])
def test_headings_that_name_a_tables_columns_leave_it_a_table(cell):
    header = "<td>" + cell.format("Basic") + cell.format("Pro")
    assert sections_of(f"<table><tr>{header}<tr><td>Price<td>£5<td>£9</table>") == [
        (None, "Price; Basic: £5; Pro: £9")
    ]
    assert sections_of("<table><tr><td><h2>Post</h2><tr><td>It is £3.</table>") == [("Post", "It is £3.")]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        ("<td>2<td>2<td>8", "Seats: 2; 2; 8"),
        ("<td><td><td>8", "Seats: –; –; 8"),
        ("<td colspan=3>Any", "Seats: Any"),
    ],
)
def test_values_keep_their_places_in_a_table_with_no_header(cells, last):
    table = f"<table><tr><th>Plan<td>Basic<td>Plus<td>Pro<tr><th>Seats{cells}</table>"
    assert texts_of(table, "plans.html")[-1] == f"Plan: Basic; Plus; Pro\n{last}"


def test_a_table_keeps_the_sentence_that_introduces_it_at_the_end_of_a_long_paragraph():
    source = f"# Post\n\n{documents.LONG * 2} Firms pay:\n\n|Size|Price|\n|-|-|\n|Small|£3|"
    assert texts_of(source, "post.md")[1:] == ["Firms pay:\nSize: Small; Price: £3"]


@pytest.mark.parametrize(
    ("name", "line"), [("cover.md", "**{}**"), ("cover.md", "## {}"), ("cover.txt", "{}")]
)
def test_a_list_keeps_its_introduction_where_that_is_a_heading(name, line):
    source = f"Read this.\n\n{line.format('We do not cover:')}\n\n- Floods\n- Theft"
    assert texts_of(source, name)[-1].replace("- ", "").endswith("We do not cover:\nFloods\nTheft")


def test_a_name_that_is_written_once_for_several_rows_is_in_each():
    header = "# Post\n\n|Zone|Size|Price|\n|-|-|-|\n"
    assert texts_of(f"{header}|UK|Small|£3|\n||Large|£6|\n|EU|Small|£9|\n||Large|£12|", "post.md")[1::2] == [
        "Zone: UK; Size: Large; Price: £6",
        "Zone: EU; Size: Large; Price: £12",
    ]
    assert texts_of(f"{header}|UK|Small|£3|\n|EU|Small|£9|\n||Both|£12|", "post.md")[-1] == (
        "Size: Both; Price: £12"
    )


@pytest.mark.parametrize("first", ["last-updated: 2026", "# Not shown"])
def test_front_matter_is_no_content_however_it_starts(first):
    source = f"---\n{first}\ntitle: Fees\nwas: £9\n---\n\nIt costs £3."
    assert rows_of(source, "page.md") == rows_of("# Fees\n\nIt costs £3.", "page.md")
