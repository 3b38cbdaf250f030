"""The embedded analyzers against a real OpenSearch's `_analyze`."""

import json
import zipfile
from itertools import batched

import pytest

from harness.retrieval.analysis import ANALYZERS

ODD = [
    "COVID-19 e-mail foo_bar U.S.A. 3.14 1,000 v2.0 a1.b bob@site.com http://x.org/a?b=1",
    "C++ $5 50% a:b 10:30 end.Next x² ½ H₂O µm __ _a a_ 1_000 'quoted' rock'n'roll",
    "Ann's dogs' it's don't ANN'S Ann’s Ann＇s İstanbul ΟΔΟΣ Straße ǅ café cafe\u0301 soft\u00adhyphen",
    "possibly technology biology trekking revving news dying using gas general us s analogies humbly",
    "東京都 ひらがな カタカナ ｶﾀｶﾅ ﾊﾞｽ ＡＢＣ１２３ 한국어 서울은 2024년 IT기업 東京tower 가 日本語とカナ",
    "😀 👍🏽 👨‍👩‍👧 🇩🇪 #️⃣ 1️⃣ © ™ a😀b",
    "ภาษาไทย שלום צה\"ל ג' مرحبا ١٢٣ हिन्दी",
    "a" * 600,
    "b" * 254 + ".c " + "7" * 300,
    "www t s an the",
]


def differences(server, analyzer, texts):
    """The texts whose terms differ, each with the terms that only one side has."""
    found = []
    for batch in batched(texts, 8, strict=False):
        # The server analyses the items of a list apart.
        body = {"analyzer": analyzer, "text": batch}
        theirs = [
            token["token"] for token in server.call("POST", f"/{server.prefix}/_analyze", body)["tokens"]
        ]
        ours = [term for text in batch for term in ANALYZERS[analyzer](text)]
        if ours != theirs:
            found.append((batch[0][:30], set(ours) - set(theirs), set(theirs) - set(ours)))
    return found


@pytest.fixture
def analyzing(opensearch):
    opensearch.call("PUT", f"/{opensearch.prefix}", {"settings": {"analyze.max_token_count": 1_000_000}})
    return opensearch


@pytest.mark.parametrize("analyzer", ANALYZERS)
def test_odd_text(analyzing, analyzer):
    assert [found for text in ODD for found in differences(analyzing, analyzer, [text])] == []


@pytest.mark.parametrize("analyzer", ANALYZERS)
def test_korean_collection(analyzing, analyzer, data):
    files = (data / "autorag-ko" / name for name in ("corpus.jsonl", "queries.jsonl"))
    texts = [json.loads(line)["text"] for file in files for line in file.read_bytes().splitlines()]
    assert len(texts) == 720 + 114
    assert differences(analyzing, analyzer, texts) == []


@pytest.mark.parametrize("analyzer", ANALYZERS)
def test_every_word_of_three_english_collections(analyzing, analyzer, data):
    words = set()
    for name in ("scifact", "nfcorpus", "arguana"):
        with zipfile.ZipFile(data / "beir" / f"{name}.zip") as archive:
            for row in map(json.loads, archive.read(f"{name}/corpus.jsonl").splitlines()):
                words.update(f"{row['title']} {row['text']}".split())
    assert len(words) > 100_000
    texts = [" ".join(batch) for batch in batched(sorted(words), 250, strict=False)]
    assert differences(analyzing, analyzer, texts) == []
