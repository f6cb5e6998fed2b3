"""A template under review, read once for all the checks."""

from dataclasses import dataclass
from functools import cached_property

from everlearn.generation.english import bids
from everlearn.generation.glossary import Glossary, topic
from everlearn.generation.intents import Role, role_of
from everlearn.generation.senses import senses
from everlearn.generation.shapes import Form, Part, Shape
from everlearn.generation.surface import is_question, sentences
from everlearn.generation.words import words


@dataclass(frozen=True)
class Draft:
    template: str
    shape: Shape
    glossary: Glossary
    english: bool
    is_pin: bool = False
    is_piece: bool = False  # of a wording that will be checked again as a whole

    @cached_property
    def tokens(self) -> list[str]:
        return words(self.template)

    @cached_property
    def sentences(self) -> list[str]:
        return sentences(self.template)

    @cached_property
    def questions(self) -> list[str]:
        return [sentence for sentence in self.sentences if is_question(sentence) or bids(sentence)]

    @cached_property
    def roles(self) -> set[Role]:
        return {role_of(part.intent) for part in self.shape}

    @cached_property
    def topics(self) -> set[str]:
        return set(map(topic, self.shape))

    @cached_property
    def _own_senses(self) -> frozenset[str]:
        names = {name for part in self.shape for name in (part.domain, part.slot)}
        names |= {part.intent for part in self.shape if role_of(part.intent) is Role.OTHER}
        spelled = [word for name in names for word in (name, *self.glossary.name_words(name))]
        meant = [sense for name in names for sense in self.glossary.name_senses(name)]
        return frozenset().union(*map(senses, spelled), *meant)

    def is_own(self, word: str) -> bool:
        """Whether the word says one of the act's own domains, intents or slots."""
        return not self._own_senses.isdisjoint(senses(word))

    def is_learned_cue(self, word: str, part: Part) -> bool:
        """In the stored rows, the word comes with this item, and with no other of the act's."""
        return self.glossary.owners(word) & self.topics == {topic(part)}

    def is_vouched(self, part: Part) -> bool:
        """A person wrote these words for this item, and there is no telling that they miss it."""
        if self.is_pin:
            return len(self.shape) == 1 or not self.english
        if self.english and part.form in (Form.YES, Form.NO) and (self.is_piece or len(self.shape) > 1):
            return False  # "That is right." answers only when one thing was asked
        return self.glossary.vouches(part, self.template)
