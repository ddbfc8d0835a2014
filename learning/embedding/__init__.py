"""Local multilingual text embeddings."""

from tracesieve.learning.embedding.embedder import TextEmbedder, Vectors
from tracesieve.learning.embedding.loader import find_embedder

__all__ = ["TextEmbedder", "Vectors", "find_embedder"]
