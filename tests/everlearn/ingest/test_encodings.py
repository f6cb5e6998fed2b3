import pytest

from everlearn.core.errors import InvalidInput
from tests.everlearn.ingest.reading import examples, read

TURKISH = "Kartım çalındı ve şifremi değiştirmek istiyorum"
CZECH = "Chtěl bych změnit heslo a zrušit účet"
WESTERN = ["€€€ or €€?", "“Ça” – déjà vu…", "Größe für 5½ m²", "¿Qué? ¡Sí!", "It’s £5", "Un café très cher"]
DETECTED = [
    (TURKISH, "cp1254"),
    ("Faturamı göremiyorum. Çok sağ olun", "cp1254"),
    ("Siparişim nerede? Teşekkür ederim", "cp1254"),
    (CZECH, "cp1250"),
    ("Kde je můj balík? Mockrát děkuji", "cp1250"),
    ("Proszę o książkę i masło", "cp1250"),
    ("До свидания и всего хорошего", "cp1251"),
    *((text, "cp1252") for text in WESTERN),
    *((CZECH, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
]
# Too short, or in too rare an encoding, to be detected.
UNDETECTED = [
    ("CAFÉ ÉTÉ", "windows-1252"),
    ("Un café à Noël", "mac-roman"),
    ("Un café très cher", "cp850"),
    ("東京の天気はどうですか", "Shift_JIS"),
]


def table(*texts):
    return "text,label\n" + "".join(f"{text},x\n" for text in texts)


def english(count):
    return [f"Where is my card number {number}?" for number in range(count)]


def texts_in(content, encoding=None):
    return [row["text"] for row in examples(content, encoding=encoding)]


@pytest.mark.parametrize(("text", "encoding"), DETECTED)
def test_the_encoding_of_a_short_file_is_detected(text, encoding):
    assert texts_in(table(text).encode(encoding)) == [text]


@pytest.mark.parametrize(
    ("texts", "encoding", "name"),
    [
        ([TURKISH], "cp1254", "Windows-1254"),
        ([CZECH], "cp1250", "Windows-1250"),
        (WESTERN, "cp1252", "Windows-1252"),
        (["It’s £5"], "utf-8", "UTF-8"),
        ([CZECH], "utf-16", "UTF-16"),
    ],
)
def test_a_large_file_may_be_ascii_until_its_last_rows(texts, encoding, name):
    upload = read(table(*english(10_000), *texts).encode(encoding))
    assert upload.format.startswith(f"CSV, {name};")
    assert [entry.text for entry in upload.entries][10_000:] == [text.casefold() for text in texts]


@pytest.mark.parametrize(
    ("texts", "encoding"), [([TURKISH], "cp1254"), ([CZECH], "cp1250"), (WESTERN, "cp1252")]
)
def test_a_long_file_of_accented_rows_is_detected(texts, encoding):
    texts = [f"{text} {number}" for number in range(8_000 // len(texts)) for text in texts]
    assert texts_in(table(*texts).encode(encoding)) == texts


@pytest.mark.parametrize(
    "text",
    ["Is the café open?", "A train to Zürich", "The name is Muñoz", "I paid £20", "I paid €20", "I can’t"],
)
def test_an_english_file_from_excel_may_have_one_other_character(text):
    texts = [*english(10), text, "Where is my parcel?"]
    assert texts_in(table(*texts).replace("\n", "\r\n").encode("cp1252")) == texts


@pytest.mark.parametrize(("text", "encoding"), UNDETECTED)
def test_a_named_encoding_settles_the_rest(text, encoding):
    assert texts_in(table(text).encode(encoding), encoding) == [text]


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\ntext;label\nCafé;x",
        '[{"text": "Café", "label": "x"}]',
        "__label__x Café",
        "nlu:\n- intent: x\n  examples: |\n    - Café",
    ],
)
def test_a_byte_order_mark_is_passed_over_when_the_encoding_is_named(content):
    assert texts_in(content.encode("utf-8-sig"), "utf-8") == ["Café"]


@pytest.mark.parametrize(
    ("encoding", "bad"), [("utf-8", "café,x".encode("cp1252")), ("utf-16-le", b"\0\xd8,\0x\0")]
)
def test_bytes_that_do_not_decode_cost_their_row(encoding, bad):
    upload = read(table(*WESTERN[:5]).encode(encoding) + bad, encoding=encoding)
    [problem] = upload.problems
    assert (len(upload.entries), problem.row, problem.line) == (5, 6, 7)
    assert "not text" in problem.reason and "--encoding" in problem.reason


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (table(CZECH), "utf-8", "line 2.*not text.*--encoding"),
        (f"nlu:\n- intent: x\n  examples: |\n    - {CZECH}", "utf-8", "line 4 holds bytes that are not text"),
        (table(CZECH), "utf-16", "line 1: the file is not utf-16 text"),
        *((table(CZECH), name, "is no text encoding") for name in ("czech", "base64", "rot13", "a\0b")),
    ],
)
def test_a_wrong_encoding_is_refused_with_the_cause(content, encoding, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content.encode("cp1250"), encoding=encoding)
