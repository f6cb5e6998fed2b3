"""The pretrained networks that judge a search's results. No version stores them, and none is trained."""

import logging
from functools import cached_property

import torch

from everlearn.core.errors import Unavailable
from everlearn.core.settings import NO_VERIFIER, Settings
from everlearn.nn.encoder import Encoder
from everlearn.nn.entailment import Entailment
from everlearn.nn.pretrained import Pretrained, Role, default_backbone

log = logging.getLogger(__name__)


class Judges:
    """Each is loaded on first use. A search does without any that is None, and less well."""

    def __init__(self, settings: Settings, device: torch.device) -> None:
        self._settings, self._device = settings, device

    @cached_property
    def entailment(self) -> Entailment | None:
        loaded = self._loaded(self._settings.verifier_backbone, "verifier")
        return Entailment(loaded) if loaded else None

    @cached_property
    def second_encoder(self) -> Encoder | None:
        loaded = self._loaded(self._settings.classifier_backbone, "encoder")
        return Encoder(loaded) if loaded else None

    @cached_property
    def reranker(self) -> Pretrained | None:
        loaded = self._loaded(self._settings.reranker_backbone, "verifier")
        if loaded and len(loaded.config["id2label"]) != 1:
            log.error("EVERLEARN_RERANKER_BACKBONE is not used: it must be a cross-encoder with one score")
            return None
        return loaded

    def _loaded(self, name: str, role: Role) -> Pretrained | None:
        """A server with no model hub must go on answering from the weights that it has."""
        try:
            return None if name == NO_VERIFIER else default_backbone(name, role, self._device)
        except Unavailable as error:
            log.warning("documents, FAQs and taught answers will be matched less well: %s", error)
            return None
