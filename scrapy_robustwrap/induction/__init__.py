"""dsXPath induction after Furche et al. (2016): nodes in, ranked queries out."""

from scrapy_robustwrap.induction.anchors import Anchors
from scrapy_robustwrap.induction.evaluator import Evaluator
from scrapy_robustwrap.induction.paths import Ranked, induce_queries
from scrapy_robustwrap.induction.steps import Sample

__all__ = ["Anchors", "Evaluator", "Ranked", "Sample", "induce_queries"]
