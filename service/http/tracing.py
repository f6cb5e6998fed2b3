"""Sends a span for each request to an OpenTelemetry collector."""

from typing import Any

from everlearn.core.errors import Unavailable


def tracer_provider(endpoint: str) -> Any:
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise Unavailable("EVERLEARN_OTEL_ENDPOINT needs Everlearn's extra `otel` installed") from None

    class WithoutQueries(SpanProcessor):
        def on_start(self, span: Any, parent_context: Any = None) -> None:
            if "url.query" in span.attributes:  # `/memory?q=` holds users' text
                span.set_attribute("url.query", "")

    provider = TracerProvider(resource=Resource.create({"service.name": "everlearn"}))
    provider.add_span_processor(WithoutQueries())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{endpoint.rstrip('/')}/v1/traces")))
    return provider
