# The bundled catalogue on OpenSearch, at two shard counts, with exact and approximate kNN.
# Start a server with `docker compose up --wait opensearch`, and set HARNESS_URL=http://127.0.0.1:9201.
name: cluster
datasets:
  - name: shop
    corpus: ../harness/sample/products.csv
    queries: ../harness/sample/queries.csv
    judgments: ../judgments/sample.csv
engine: {type: opensearch, shards: [1, 3]}
retrievers:
  bm25: {type: bm25}
  knn: {type: knn, model: sentence-transformers/all-MiniLM-L6-v2, num_candidates: [null, 100]}
fusion:
  - {method: rrf, rank_constant: [1, 20, 60], weights: {step: 0.1}, window: [10, 100]}
  - {method: linear, normalizer: [min_max, l2], weights: {step: 0.1}, window: [10, 100]}
metrics: [ndcg@10, recall@100, mrr@10]
