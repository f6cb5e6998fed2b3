"""Serves Haystack's hybrid retriever and extractive reader. It runs in an environment of its own."""

import json
import sys
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI
from haystack import Document, Pipeline
from haystack.components.joiners import DocumentJoiner
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever, InMemoryEmbeddingRetriever
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack_integrations.components.embedders.sentence_transformers import (
    SentenceTransformersDocumentEmbedder,
    SentenceTransformersTextEmbedder,
)
from haystack_integrations.components.readers.transformers import TransformersExtractiveReader


def pipeline_of(job: dict[str, Any]) -> Any:
    paragraphs = [
        Document(content=f"{row['title']}\n{text}", meta={"title": row["title"]})
        for row in job["documents"]
        for text in row["document"].split("\n\n")
    ]
    embedder = SentenceTransformersDocumentEmbedder(model=job["encoder"], progress_bar=False)
    embedder.warm_up()
    store = InMemoryDocumentStore(embedding_similarity_function="cosine")
    store.write_documents(embedder.run(paragraphs)["documents"])
    pipeline = Pipeline()
    pipeline.add_component(
        "embed", SentenceTransformersTextEmbedder(model=job["encoder"], progress_bar=False)
    )
    pipeline.add_component("meaning", InMemoryEmbeddingRetriever(store))
    pipeline.add_component("words", InMemoryBM25Retriever(store))
    pipeline.add_component("join", DocumentJoiner(join_mode="reciprocal_rank_fusion"))
    pipeline.add_component("read", TransformersExtractiveReader(model=job["reader"], top_k=1))
    pipeline.connect("embed.embedding", "meaning.query_embedding")
    pipeline.connect("meaning", "join")
    pipeline.connect("words", "join")
    pipeline.connect("join", "read.documents")
    pipeline.warm_up()
    return pipeline


def main() -> None:
    pipeline, app = pipeline_of(json.loads(Path(sys.argv[1]).read_text())), FastAPI()

    @app.post("/answer")
    def answer(body: dict[str, Any]) -> dict[str, Any]:
        question = body["question"]
        among = (
            {"field": "meta.title", "operator": "in", "value": body["titles"]} if "titles" in body else None
        )
        inputs = {
            "embed": {"text": question},
            "meaning": {"filters": among},
            "words": {"query": question, "filters": among},
            "join": {"top_k": body["passages"]},
            "read": {"query": question},
        }
        found = pipeline.run(inputs)["read"]["answers"]
        best = max(found, key=lambda one: one.score)
        spans = [{"answer": one.data} for one in found if one.data]
        return {"answer": best.data or "", "no_answer": not best.data, "answers": spans}

    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[2]), log_level="warning")


if __name__ == "__main__":
    main()
