"""Elasticsearch and OpenSearch as engines."""

from harness.retrieval.cluster.engine import ClusterEngine

__all__ = ["ClusterEngine"]
