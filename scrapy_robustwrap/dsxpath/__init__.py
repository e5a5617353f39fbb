"""dsXPath, the query language of Furche et al. (2016): syntax, printing, parsing and score."""

from scrapy_robustwrap.dsxpath.score import DECAY, UNANCHORED, anchors, score, step_score
from scrapy_robustwrap.dsxpath.syntax import (
    Axis,
    Compare,
    Function,
    Has,
    Position,
    Predicate,
    Query,
    Step,
    is_printable,
    literal,
)

__all__ = [
    "DECAY",
    "UNANCHORED",
    "Axis",
    "Compare",
    "Function",
    "Has",
    "Position",
    "Predicate",
    "Query",
    "Step",
    "anchors",
    "is_printable",
    "literal",
    "score",
    "step_score",
]
