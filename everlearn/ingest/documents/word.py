"""Word files, as they read with every tracked change accepted."""

import io
import zipfile
from typing import IO, Any

import lxml.etree
import mammoth

from everlearn.core.errors import InvalidInput
from everlearn.ingest.documents.blocks import Document
from everlearn.ingest.documents.html import read_html

_NAMESPACES = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}
_UNSEEN = "w:rPr/*[self::w:vanish or self::w:strike or self::w:dstrike][not(@w:val='0' or @w:val='false')]"
# A run's own setting overrides its style's.
_UNSEEN_RUNS = (
    f"//w:r[{_UNSEEN} or not(w:rPr/w:strike or w:rPr/w:vanish)"
    " and (w:rPr/w:rStyle | ../w:pPr/w:pStyle)[contains($styles, concat('|', @w:val, '|'))]]"
)
# The title is a level above the headings.
_STYLES = "\n".join(
    [
        "p[style-name='Title'] => h1:fresh",
        *(f"p[style-name='Heading {level}'] => h{level + 1}:fresh" for level in range(1, 6)),
        # These built-in styles each count as a list of their own, though they are shown nested.
        *(
            f"p[style-name='{style} {level}'] => {'ul|ol > li > ' * (level - 1)}ul > li:fresh"
            for style in ("List Bullet", "List Number")
            for level in range(2, 6)
        ),
        "p[style-name^='toc '] => !",
        "p[style-name='TOC Heading'] => !",
    ]
)


def read_word(file: IO[bytes]) -> Document:
    try:
        converted = mammoth.convert_to_html(
            _as_shown(file), style_map=_STYLES, include_embedded_style_map=False, convert_image=_alt_text
        )
    except MemoryError:
        raise
    except Exception:  # the library lets each of its parsers' errors through
        raise InvalidInput("the Word file is damaged") from None
    return read_html(f"<body>{converted.value}")


def _as_shown(file: IO[bytes]) -> IO[bytes]:
    """Copies the file's XML without its hidden and struck-out text, most of which the library would keep.

    The library would also drop what a simple field shows, such as a linked price, so those are unwrapped.
    """
    copy = io.BytesIO()
    with zipfile.ZipFile(file) as source, zipfile.ZipFile(copy, "w") as target:
        parts = [_parsed(source.read(name)) for name in source.namelist() if name == "word/styles.xml"]
        unseen = f"//w:style[{_UNSEEN}]/@w:styleId"
        styles = "".join(f"|{one}|" for part in parts for one in part.xpath(unseen, namespaces=_NAMESPACES))
        for name in filter(lambda name: name.endswith((".xml", ".rels")), source.namelist()):
            content = source.read(name)
            if styles or any(tag in content for tag in (b"vanish", b"dstrike", b"fldSimple")):
                root = _parsed(content)
                lxml.etree.strip_tags(root, "{*}fldSimple")
                for run in root.xpath(_UNSEEN_RUNS, namespaces=_NAMESPACES, styles=styles):
                    run.getparent().remove(run)
                content = lxml.etree.tostring(root)
            target.writestr(name, content)
    return copy


def _parsed(content: bytes) -> Any:
    return lxml.etree.fromstring(content, lxml.etree.XMLParser(resolve_entities=False))


def _alt_text(image: Any) -> list[Any]:
    return [mammoth.html.element("img", {"alt": image.alt_text or ""})]
