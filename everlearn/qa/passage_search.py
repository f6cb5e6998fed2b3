"""Finds the answer among the passages that a search gave: reranks them, and reads the best.

The weights are those of logistic regressions, on the validation data that `benchmarks/README.md` names.
They are shifted so that a wrong answer costs one and a half times as much as none.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch

from everlearn.nn.cross_encoder import pair_logits
from everlearn.nn.encoder import Encoder
from everlearn.qa.cells import Cell, cells_of, first_cell
from everlearn.qa.example import QaExample
from everlearn.qa.judges import Judges
from everlearn.qa.library import Hit, Source, encode_texts, heading_of, text_of
from everlearn.qa.messages import in_usual_case
from everlearn.qa.prediction import SearchResult
from everlearn.qa.rows import FaqEntry
from everlearn.qa.sentences import sentence_around, words

SURE, ENOUGH = 0.75, 0.5
CHARS_READ = 1_500  # of an FAQ's answer

_WORDS_IN_TEXT = 0.8
_WORTH_READING = 0.3  # the search score below which no passage is looked at
_MAX_RERANKED, _CLOSE_IN_SEARCH = 6, 0.3
_MAX_READ, _CLOSE_IN_RANK, _SEARCH_IN_RANK = 3, 5, 6
_MAX_CELLS, _TOKENS_RERANKED, _QUESTION_CHARS = 12, 256, 300
_HOPELESS = 0.2  # the best chance at which a passage is still read

# Reads a question's passage, and finds the spans that start at or after the offset.
Read = Callable[[QaExample, int], SearchResult]


class Found(NamedTuple):
    score: float
    source: Source
    start: int
    end: int

    @property
    def sentence(self) -> str:
        """What a customer must see. A table's cell needs its row, and a list's item what introduces it."""
        text = text_of(self.source)
        start, end = sentence_around(text, self.start, self.end)
        if isinstance(self.source.example, FaqEntry):
            return text[start:end]
        if self.source.example.is_table_row:
            return text
        if (colon := text.rfind(":\n", 0, end + 1)) >= 0:
            return text[min(start, sentence_around(text, colon, colon + 1)[0]) :]
        return text[start:end]


class _Ranked(NamedTuple):
    source: Source
    relevance: float  # the reranker's logit
    lead: float  # over the best other passage. A question on something unlisted fits several alike
    rank_score: float


def text_score(hit: Hit) -> float:
    return hit.by_text.meaning + _WORDS_IN_TEXT * hit.by_text.words if hit.by_text else 0.0


@dataclass(frozen=True)
class PassageSearch:
    encoder: Encoder
    judges: Judges
    read: Read
    check: Callable[[], None]

    def answers(self, question: str, hits: Sequence[Hit]) -> list[Found]:
        """Reads the best passage, and the next ones only while in doubt."""
        found: list[Found] = []
        for one in self._ranked(question, hits):
            is_entry = isinstance(one.source.example, FaqEntry)
            if found and _chance_in_prose(one, math.inf, 1) < max(_HOPELESS, *(old.score for old in found)):
                continue
            if cells := cells_of(one.source.example):
                new = self._in_row(question, one, cells)
            else:
                new = self._in_prose(question, one)
            if not is_entry:
                found += new
            elif new and new[0].score >= ENOUGH:  # an entry's answer is only ever given whole
                found.append(Found(new[0].score, one.source, 0, len(text_of(one.source))))
            if new and new[0].score >= SURE:
                break
        return found

    def best_words(self, question: str, source: Source) -> Found | None:
        """Finds the answer in a passage that is known to have one, unless the reader sees none."""
        if cells := cells_of(source.example):
            return self._in_row(question, _Ranked(source, 0, 0, 0), cells)[0]
        spans, margin = self._spans(question, source)
        return spans[0] if spans and margin > 0 else None

    def _ranked(self, question: str, hits: Sequence[Hit]) -> list[_Ranked]:
        best = sorted(hits, key=text_score, reverse=True)[:_MAX_RERANKED]
        least = max(_WORTH_READING, text_score(best[0]) - _CLOSE_IN_SEARCH) if best else 0
        if not (close := [hit for hit in best if text_score(hit) >= least]):
            return []
        texts = [_under_heading(hit.row, text_of(hit.row)[:CHARS_READ]) for hit in close]
        # With no reranker, the line that best predicts its logit from the search score stands in.
        logits = self._relevances(question, texts) or [17 * text_score(hit) - 16 for hit in close]
        ranked = []
        for hit, logit in zip(close, logits, strict=True):
            # The same words on another page are no rival.
            others = (
                one
                for one, rival in zip(logits, close, strict=True)
                if text_of(rival.row) != text_of(hit.row)
            )
            lead = min(max(logit - max(others, default=-12), -6), 4)
            ranked.append(_Ranked(hit.row, logit, lead, logit + _SEARCH_IN_RANK * text_score(hit)))
        ranked.sort(key=lambda one: -one.rank_score)
        return [one for one in ranked[:_MAX_READ] if one.rank_score > ranked[0].rank_score - _CLOSE_IN_RANK]

    def _relevances(self, question: str, texts: Sequence[str]) -> list[float]:
        if not (network := self.judges.reranker):
            return []
        tokenizer, asked = network.tokenizer, in_usual_case(question, "")[:_QUESTION_CHARS]
        room = min(_TOKENS_RERANKED, network.max_tokens) // 4
        pairs = []
        for text in texts:
            parts = [tokenizer.encode(one, add_special_tokens=False) for one in (asked, text)]
            for part, share in zip(parts, (1, 4), strict=True):
                part.truncate(min(share * room, network.max_tokens - room - 4))
            pairs.append(tokenizer.post_process(parts[0], parts[1]))
        logits: list[float] = pair_logits(network, pairs)[:, 0].tolist()
        self.check()
        return logits

    def _in_prose(self, question: str, ranked: _Ranked) -> list[Found]:
        spans, margin = self._spans(question, ranked.source)
        chance = _chance_in_prose(ranked, margin, spans[0].score) if spans else 0
        return [span._replace(score=chance * span.score / spans[0].score) for span in spans]

    def _in_row(self, question: str, ranked: _Ranked, cells: list[Cell]) -> list[Found]:
        """Chooses a cell by reranking each alone. A reader, which learned on prose, mixes them up."""
        source, text, asked = ranked.source, text_of(ranked.source), in_usual_case(question, "")
        vector, *vectors = encode_texts(self.encoder, [asked, *(cell.alone for cell in cells)])
        cosines = {cell: float(vector @ own) for cell, own in zip(cells, vectors, strict=True)}
        likely = sorted(cells, key=lambda cell: -cosines[cell])[:_MAX_CELLS]
        logits = self._relevances(question, [_under_heading(source, cell.alone) for cell in likely])
        scored = zip(logits or [20 * cosines[cell] for cell in likely], likely, strict=True)
        (top, best), *others = sorted(scored, reverse=True)
        cell_lead = min(top - others[0][0], 3) if others else 1
        chance = _sigmoid(-8.0 + 0.64 * ranked.lead + 6.9 * cosines[best] + 0.63 * cell_lead)
        found = [
            Found(chance * math.exp(logit - top), source, cell.start, cell.end)
            for logit, cell in [(top, best), *others]
        ]
        # "Which card costs £95?" names the cell, and asks for its row.
        key, said = first_cell(text, cells), set(words(question))
        value = words(text[best.start : best.end])
        if value and said.issuperset(value) and not said.issuperset(words(text[slice(*key)])):
            found.insert(0, Found(chance, source, *key))
        return found

    def _spans(self, question: str, source: Source) -> tuple[list[Found], float]:
        """Reads a passage under its heading. Gives its spans with their shares, and the reader's margin."""
        heading = _under_heading(source, "")
        text = heading + text_of(source)[:CHARS_READ]
        [spans], null_margin = self.read(QaExample(in_usual_case(question, text), text, ()), len(heading))
        shares = torch.tensor([span.logit for span in spans]).softmax(0).tolist()
        places = ((span.start - len(heading), span.end - len(heading)) for span in spans)
        found = [Found(share, source, *place) for share, place in zip(shares, places, strict=True)]
        return found, -null_margin


def _under_heading(source: Source, text: str) -> str:
    return f"{heading_of(source)}\n".lstrip() + text


def _chance_in_prose(ranked: _Ranked, margin: float, share: float) -> float:
    """A reader is often sure of an answer in a passage on another subject, so it can't decide alone."""
    by_reader = 0.13 * min(max(margin, -10), 9) + 2.48 * share
    return _sigmoid(-2.84 + 0.23 * ranked.relevance + 0.32 * ranked.lead + by_reader)


def _sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(min(-logit, 50)))
