"""Fusion and metrics for one query, written plainly from the engines' and trec_eval's rules."""

import math
import statistics


def ranked(scores):
    """Ids by score descending, then by id descending."""
    return sorted(scores, key=lambda doc: (scores[doc], doc.encode()), reverse=True)


def fused_scores(lists, setting, is_opensearch):
    """`{id: score}` in float64 for every candidate, before any cut of the fused list."""
    windows = [{doc: hits[doc] for doc in ranked(hits)[: setting.window]} for hits in lists]
    if is_opensearch:
        windows = [{doc: score for doc, score in hits.items() if score} for hits in windows]
    values = [_values(hits, setting, is_opensearch) if hits else {} for hits in windows]
    return {
        doc: _combined(
            [(one.get(doc, 0), w) for one, w in zip(values, setting.weights, strict=True)], setting
        )
        for doc in set().union(*values)
    }


def _values(hits, setting, is_opensearch):
    scores = list(hits.values())
    low, high = min(scores), max(scores)
    mean, deviation = statistics.mean(scores), statistics.stdev(scores) if len(scores) > 1 else 0

    def value(rank, score):
        match setting.normalizer:
            case None:
                return 1 / (setting.rank_constant + rank)
            case "none":
                return score
            case "min_max":
                return 1 if high == low else (score - low) / (high - low) or 0.001 * is_opensearch
            case "l2":
                return score / (math.hypot(*scores) or 1)
            case "z_score":
                return high if score == mean else max((score - mean) / deviation, 0) or 0.001
            case "tmm":
                return score / high if high else 0
            case "dbsf":
                return (score - mean + 3 * deviation) / (6 * deviation) if deviation else 0.5

    return {doc: value(rank, score) for rank, (doc, score) in enumerate(hits.items(), 1)}


def _combined(pairs, setting):
    if setting.combiner in (None, "sum"):
        return sum(value * weight for value, weight in pairs)
    pairs = [(v, w) for v, w in pairs if (v >= 0 if setting.combiner == "arithmetic_mean" else v > 0)]
    if not (total := sum(weight for _, weight in pairs)):
        return 0
    if setting.combiner == "arithmetic_mean":
        return sum(value * weight for value, weight in pairs) / total
    if setting.combiner == "geometric_mean":
        return math.exp(sum(weight * math.log(value) for value, weight in pairs) / total)
    return total / sum(weight / value for value, weight in pairs)


def metric(name, order, grades):
    """A metric such as `ndcg@10`, for ids in rank order."""
    name, k = name.split("@")
    k = int(k)
    top = order[:k]
    places = [rank for rank, doc in enumerate(top, 1) if grades.get(doc, 0) > 0]
    relevant = sum(grade > 0 for grade in grades.values()) or 1

    def dcg(gains):
        return sum(max(gain, 0) / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))

    return {
        "ndcg": dcg(grades.get(doc, 0) for doc in top) / (dcg(sorted(grades.values())[::-1][:k]) or 1),
        "recall": len(places) / relevant,
        "precision": len(places) / k,
        "mrr": 1 / places[0] if places else 0,
        "map": sum(found / rank for found, rank in enumerate(places, 1)) / relevant,
        "hit_rate": float(bool(places)),
        "judged": sum(grades.get(doc, -1) >= 0 for doc in top) / (len(top) or 1),
    }[name]
