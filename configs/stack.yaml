# Two models, two BM25 settings, fusion and a reranker, in one verdict. It runs on the bundled sample;
# name another dataset to compare them on that.
name: stack
datasets:
  - name: shop
    corpus: ../harness/sample/products.csv
    queries: ../harness/sample/queries.csv
    judgments: ../judgments/sample.csv
retrievers:
  bm25: {type: bm25, k1: [1.2, 2.0]}
  knn: {type: knn, model: [sentence-transformers/all-MiniLM-L6-v2, intfloat/e5-small-v2]}
fusion:
  - {method: rrf, rank_constant: [5, 20, 60], weights: {step: 0.1}}
  - {method: linear, normalizer: [min_max, l2, tmm, dbsf], weights: {step: 0.1}}
rerank: {model: cross-encoder/ms-marco-MiniLM-L6-v2, top_n: [5, 10]}
