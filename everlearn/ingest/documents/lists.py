"""Nested lists, whose items mean little without the items above them."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from everlearn.ingest.documents.blocks import Block, has_value, may_be_heading, without_bullet

_MAX_DEPTH, _PARENT_CHARS, _LINE_CHARS = 6, 200, 500


def with_parents(blocks: Sequence[Block]) -> Iterator[Block]:
    """Words each nested item with its parents, so that it can be read with no other."""
    for is_list, run in groupby(blocks, lambda block: block.kind in ("item", "row") and block.level > 0):
        yield from _branches(list(run), _MAX_DEPTH if is_list else 0)


def _branches(items: list[Block], depth: int) -> Iterator[Block]:
    branches: list[tuple[Block, list[Block]]] = []
    for item in items:
        if depth and branches and branches[-1][0].kind == "item" and item.level > branches[-1][0].level:
            branches[-1][1].append(item)
        else:
            branches.append((item, []))
    for parent, below in branches:
        yield from _under(parent, list(_branches(below, depth - 1))) if below else [parent]


def _under(parent: Block, children: list[Block]) -> Iterator[Block]:
    name, texts = without_bullet(parent.text), [without_bullet(child.text) for child in children]
    is_label = may_be_heading(name) or name.endswith(":")
    whole = " ".join(texts)
    has_figures = any(map(has_value, texts)) or (is_label and any(map(str.isdigit, whole)))
    if not has_figures and len(whole) <= _LINE_CHARS and all(child.kind == "item" for child in children):
        # Such as a step and its parts, which are read together.
        parts = [_ended(parent.text, ":"), *(_ended(text, ";") for text in texts[:-1]), texts[-1]]
        yield parent._replace(text=" ".join(parts))
        return
    if not is_label or len(name) > _PARENT_CHARS:
        yield parent._replace(kind="row")
    for child, text in zip(children, texts, strict=True):
        yield child._replace(text=f"{_ended(name[:_PARENT_CHARS], '.')} {text}", kind="row")


def _ended(text: str, mark: str) -> str:
    return text if text[-1] in ".,:;!?。" else text + mark
