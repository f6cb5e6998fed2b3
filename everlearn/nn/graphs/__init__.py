"""The usual networks as ONNX graphs with 8-bit weights, which a CPU runs several times as fast as torch.

A graph is built from the stored weights when it is first needed, and is never stored itself.
"""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when ONNX Runtime is imported
