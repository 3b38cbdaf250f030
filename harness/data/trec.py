"""TREC's qrels, runs and topics."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.delimited import parse_block
from harness.data.limits import HEADER_ROWS
from harness.data.sheet import NUMBER, Batch, Sheet, is_blank, mask, quoted
from harness.data.source import Block, Source
from harness.errors import InputError
from harness.ranking import strings
from harness.threads import in_threads


@dataclass(frozen=True)
class Format:
    example: str
    positions: dict[str, int]
    open_ended: bool
    """Whether a line may go on after its last field, as a run's may in trec_eval."""

    @property
    def width(self) -> int:
        return len(self.example.split())


FORMATS = {
    "judgments": Format("query 0 document grade", {"query_id": 0, "doc_id": 2, "grade": 3}, False),
    "hits": Format("query Q0 document rank score tag", {"query_id": 0, "doc_id": 2, "score": 4}, True),
}


def is_trec(source: Source, form: Format) -> bool:
    """Whether a file that has no header is in this format."""
    if source.suffix in (".trec", ".run", ".res") and form.open_ended:
        return True
    value = max(form.positions.values())
    for line in source.head.split("\n")[:HEADER_ROWS]:
        tabbed = line.strip().split("\t")
        fields = tabbed if len(tabbed) >= 3 and " " not in tabbed[-1].strip() else line.split()
        if len(fields) >= form.width and fields[1].strip() in ("0", "Q0"):
            return True
        if len(fields) == form.width and "," not in line and re.fullmatch(NUMBER, fields[value].strip()):
            return source.suffix != ".csv"
    return source.suffix not in (".csv", ".tsv") and not re.search("[\t,;|]", source.head)


def read_trec(source: Source, form: Format) -> Sheet:
    batches = in_threads(lambda block: _tidy(block, form) or _untidy(source, block, form), source.blocks())
    return Sheet.gather(str(source), batches, "line")


def _tidy(block: Block, form: Format) -> Batch | None:
    """Lines with exactly one separator between fields, and nothing else."""
    try:
        columns = parse_block(block, "\t" if b"\t" in block.data else " ", form.width, quotes=False)
    except pa.ArrowInvalid:
        return None
    shortest = min(pc.min(pc.binary_length(column)).as_py() for column in columns)
    if not shortest or mask(pc.starts_with(columns[0], "#")).any():
        return None
    lines = block.first_line + np.arange(block.count)
    return {name: columns[at] for name, at in form.positions.items()}, lines


def _untidy(source: Source, block: Block, form: Format) -> Batch:
    lines = pc.utf8_trim_whitespace(pc.split_pattern(strings([block.data[:-1]]), "\n").flatten())
    # Where tabs alone part the fields, an id may hold spaces.
    cell = r" *[^\t ][^\t]*"
    tabbed = pc.match_substring_regex(lines, rf"^({cell}\t){{{form.width - 1}}}{cell}$")
    # In an exported run, an id may also start with '#'.
    comment = mask(pc.starts_with(lines, "#")) & ~(mask(tabbed) & form.open_ended)
    rows = np.flatnonzero(~comment & ~is_blank(lines))
    lines = lines.take(rows)
    fields = pc.if_else(tabbed.take(rows), pc.split_pattern(lines, "\t"), pc.utf8_split_whitespace(lines))
    counts = np.asarray(pc.list_value_length(fields))
    bad = counts < form.width if form.open_ended else counts != form.width
    if form.open_ended and not bad.any():
        # A space in an id would shift the rank into the place of the score.
        ranks = pc.utf8_trim_whitespace(pc.list_element(fields, 3))
        shifted = pc.match_substring_regex(pc.list_element(fields, 5), f"^{NUMBER}$")
        bad = (counts > form.width) & (mask(shifted) | ~mask(pc.utf8_is_digit(ranks)))
    if bad.any():
        at = int(bad.argmax())
        raise InputError(
            f"{source}, line {block.first_line + rows[at]}: {quoted(lines[at].as_py())} has {counts[at]} "
            f"field(s), not the {form.width} of '{form.example}'. "
            "If an id holds spaces, separate the fields with tabs."
        )
    return {name: pc.list_element(fields, at) for name, at in form.positions.items()}, block.first_line + rows


def is_topics(source: Source) -> bool:
    return source.head.lstrip().startswith("<") and bool(re.search(r"<top(ic)?[\s>]", source.head, re.I))


def read_topics(source: Source) -> Sheet:
    """Topics in SGML, whose tags do not close, or in XML."""
    topics = list(_topics("".join(block.data.decode() for block in source.blocks())))
    names = list(dict.fromkeys(name for topic in topics for name in topic))
    return Sheet.of_rows(
        str(source), names, [[topic.get(name) for name in names] for topic in topics], "topic"
    )


def _topics(text: str) -> Iterator[dict[str, str]]:
    for topic in re.split(r"<top(?:ic)?(?=[\s>])", text, flags=re.I)[1:]:
        fields = {}
        if number := re.match(r"""[^<>]*?number=["']([^"']*)""", topic):
            fields["query_id"] = number[1]
        for tag, value in re.findall(r"<(num|title|query|question|desc\w*|narr\w*)>([^<]*)", topic, re.I):
            value = re.sub(r"^\s*(Number|Topic|Description|Narrative):", "", html.unescape(value))
            fields["query_id" if tag.lower() == "num" else tag.lower()] = " ".join(value.split())
        yield fields
