"""Seeds and pages in, a wrapper out. First learning, repair and guarding all come this way."""

from scrapy_robustwrap.learning.findings import Finding, Learning, Miss
from scrapy_robustwrap.learning.learner import induce, learn
from scrapy_robustwrap.learning.seeding import shows_seed

__all__ = ["Finding", "Learning", "Miss", "induce", "learn", "shows_seed"]
