# Rank fusion against score fusion on three BEIR sets: 504 settings, and default RRF.
name: sweep
datasets:
  - beir/scifact/test
  - beir/nfcorpus/test
  - beir/arguana
retrievers:
  bm25: {type: bm25, analyzer: english, k1: 1.2, b: 0.75}
  knn: {type: knn, model: sentence-transformers/all-MiniLM-L6-v2}
fusion:
  - {method: rrf, rank_constant: [1, 5, 10, 20, 60, 100], weights: {step: 0.05}, window: [10, 50, 100]}
  - {method: linear, normalizer: [min_max, l2], weights: {step: 0.05}, window: [10, 50, 100]}
metrics: [ndcg@10, recall@100, mrr@10]
