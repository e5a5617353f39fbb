"""Profiles, the verdict on a page, and repair with its verification."""

from scrapy_robustwrap.healing.memory import Memory
from scrapy_robustwrap.healing.repairing import Repair, repair
from scrapy_robustwrap.healing.status import Status, Verdict
from scrapy_robustwrap.healing.verdict import judge
from scrapy_robustwrap.healing.verification import Mend

__all__ = ["Memory", "Mend", "Repair", "Status", "Verdict", "judge", "repair"]
