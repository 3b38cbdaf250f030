# The bundled product catalogue, with model-labelled judgments. It downloads only the model (90 MB).
name: quickstart
datasets:
  - name: shop
    corpus: ../harness/sample/products.csv
    queries: ../harness/sample/queries.csv
    judgments: ../judgments/sample.csv
retrievers:
  bm25: {type: bm25}
  knn: {type: knn, model: sentence-transformers/all-MiniLM-L6-v2}
fusion:
  - {method: rrf, rank_constant: [1, 5, 10, 20, 60, 100], weights: {step: 0.1}, window: [10, 50, 100]}
  - {method: linear, normalizer: [min_max, l2], weights: {step: 0.1}, window: [10, 50, 100]}
metrics: [ndcg@10, recall@100, mrr@10]
slices: kind
