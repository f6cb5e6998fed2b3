"""One small document, written in each format by that format's usual library."""

import io

import docx
from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Image as Picture
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

TABLE = [["Card", "Yearly fee", "Cash limit"], ["Silver", "£20", "£250"], ["Gold", "£95", "£500"]]
LONG = (
    "A statement is posted on the first day of every month, unless you have chosen to get it by email, "
    "in which case we keep it in the app for seven years. A second copy costs £2.50."
)
PASSAGES = [
    ("Cards", "A new card costs £7."),
    ("Cards", "Card: Silver; Yearly fee: £20; Cash limit: £250"),
    ("Cards", "Card: Gold; Yearly fee: £95; Cash limit: £500"),
    ("Statements", LONG),
]

MARKDOWN = f"""# Our fees

## Cards

A new card costs ~~£5~~ **£7**.

| Card | Yearly fee | Cash limit |
| --- | --- | --- |
| Silver | £20 | £250 |
| Gold | £95 | £500 |

## Statements

{LONG[:84]}
{LONG[84:]}
"""
TEXT = f"""Our fees

Cards

A new card costs £7.

Card      Yearly fee    Cash limit
Silver    £20           £250
Gold      £95           £500

Statements

{LONG[:84]}
{LONG[84:]}
"""
HTML = f"""<!DOCTYPE html><html><head><title>Our fees | Bank</title>
<style>p {{ color: red }}</style></head><body>
<header><a href="/">Bank</a> Join today</header><div class="sidebar"><p>Popular: loans</p></div>
<ul><li><a href="/a">Accounts</a></li><li><a href="/b">Loans</a></li></ul>
<h1>Our fees</h1><h2>Cards</h2><!-- It was £3. --><script>price = "£1"</script>
<p>A new card costs <del>£5</del> <span style="display: none">£6</span><b>£7</b>.</p>
<table>{"".join("<tr><td>" + "</td><td>".join(row) + "</td></tr>" for row in TABLE)}</table>
<h2><button aria-expanded="false" aria-controls="one">Statements</button></h2>
<div id="one" hidden>{LONG}</div>
<footer>All rights reserved.</footer></body></html>"""


def word():
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = "All rights reserved."
    document.add_heading("Our fees", 0)
    document.add_heading("Cards", 1)
    paragraph = document.add_paragraph("A new card costs ")
    paragraph.add_run("£5 ").font.strike = True
    paragraph.add_run("£4 ").font.hidden = True
    deleted = paragraph.add_run("£6 ")._r
    change = docx.oxml.OxmlElement("w:del")
    deleted.addprevious(change)
    change.append(deleted)
    paragraph.add_run("£7.")
    table = document.add_table(3, 3)
    for row, texts in zip(table.rows, TABLE, strict=True):
        for cell, text in zip(row.cells, texts, strict=True):
            cell.text = text
    document.add_heading("Statements", 1)
    document.add_paragraph(LONG)
    document.save(file := io.BytesIO())
    return file.getvalue()


def pdf_of(parts, **options):
    def margins(canvas, document):
        canvas.drawString(70, 30, f"Bank plc, page {document.page}")

    SimpleDocTemplate(file := io.BytesIO(), **options).build(parts, margins, margins)
    return file.getvalue()


def pdf(is_ruled=True, more=(), **options):
    styles = getSampleStyleSheet()
    parts = [
        Paragraph("Our fees", styles["Title"]),
        Paragraph("Cards", styles["Heading2"]),
        Paragraph("A new card costs <strike>£5</strike> £7.", styles["BodyText"]),
        Table(
            TABLE, 100, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")] if is_ruled else [], spaceBefore=12
        ),
        PageBreak(),
        Paragraph("Statements", styles["Heading2"]),
        Paragraph(LONG, styles["BodyText"]),
        *more,
    ]
    return pdf_of(parts, **options)


def scanned_page():
    Image.new("L", (40, 50), 200).save(file := io.BytesIO(), "PNG")
    return Picture(file, 440, 640)
