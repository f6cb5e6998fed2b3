"""BERT and T5 as ONNX graphs with 8-bit weights, which a CPU runs several times as fast as torch.

Import only from here. Ask a class whether it `supports` a network's config, then build it from the weights.

The graphs are written node by node, not exported and then quantized, because:

- Each version of a generator has its own weights. A graph is built from them as the version loads, with no
  tracing and no import of `transformers`, and is never stored.
- ONNX Runtime's dynamic quantization has one scale for a whole batch, so a text's result would depend on the
  other requests. Here each token has its own scale.
- A rotation before rounding keeps a few huge features from using up the 8 bits.
- Only attention sees any padding, and a prompt's beams share one copy of its keys and values.
"""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is imported

from everlearn.nn.graphs.bert import BertGraph
from everlearn.nn.graphs.frozen import FrozenLinear
from everlearn.nn.graphs.t5 import T5Graph

__all__ = ["BertGraph", "FrozenLinear", "T5Graph"]
