"""The Open Inference Protocol over HTTP, as KServe and Triton speak it."""
