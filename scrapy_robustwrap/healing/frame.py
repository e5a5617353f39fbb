"""How a page compares with the template of its layout. Each sign is computed on demand."""

from __future__ import annotations

from functools import cached_property

from scrapy_robustwrap.dsxpath.parsing import parse
from scrapy_robustwrap.learning.placing import SAME_TEMPLATE
from scrapy_robustwrap.matching import fold
from scrapy_robustwrap.page import Page, resemblance
from scrapy_robustwrap.page.obstacles import obstacle
from scrapy_robustwrap.page.source import announces_teaser, text_of
from scrapy_robustwrap.wrapper import Layout
from scrapy_robustwrap.wrapper.locating import compiled

_FEW_NEW_NAMES = 3
_DRIFT = 0.12  # the share of its names by which a page may differ from its template
_APOLOGY = 400  # characters


class Frame:
    def __init__(self, page: Page, layout: Layout) -> None:
        self._page, self._layout = page, layout

    @cached_property
    def new_names(self) -> frozenset[str]:
        return self._page.template - self._layout.template

    @cached_property
    def _lost_names(self) -> frozenset[str]:
        return self._layout.template - self._page.template

    @cached_property
    def is_familiar(self) -> bool:
        return resemblance(self._layout.template, self._page.template) >= SAME_TEMPLATE

    @property
    def is_altered(self) -> bool:
        """Whether some names have gone, and others have come."""
        return bool(self._lost_names and self.new_names)

    @property
    def is_restyled(self) -> bool:
        """Whether more has changed than differs between the pages of one template."""
        changed = min(len(self._lost_names), len(self.new_names))
        return changed > _DRIFT * len(self._layout.template)

    @property
    def is_renewed(self) -> bool:
        """Whether it has markup that the template lacks. A page emptied of its data has none."""
        return len(self.new_names) > max(_FEW_NEW_NAMES, _DRIFT * len(self._layout.template))

    @property
    def is_gutted(self) -> bool:
        """The usual frame, with parts gone and next to nothing in their place."""
        # A lean new theme also drops many names, but it brings a few of its own.
        most_lost = (0.4 if self.new_names else 0.6) * len(self._layout.template)
        return len(self._lost_names) < most_lost and not self.is_renewed

    @cached_property
    def is_full(self) -> bool:
        """Whether a list's page has far more text than its frame, and no teaser to explain it."""
        frame = self._layout.shapes[0].frame
        if not frame or len(self.text) < 1.3 * frame + _APOLOGY:
            return False
        headings = self._page.root.iter("h1", "h2", "h3", "h4")
        return not any(announces_teaser(text_of(heading)) for heading in headings)

    @property
    def has_record_markup(self) -> bool:
        """Whether elements like the records are there, though not where the query looks."""
        queries = [one.query for one in self._layout.shapes[0].records[:1] if one.query]
        steps = [parse(query).steps[-1]._replace(axis="descendant") for query in queries]
        return any(len(compiled(f"/{step}")(self._page.root)) > 2 for step in steps)

    @cached_property
    def cause(self) -> str:
        """The obstacle that the page says it is, if any."""
        return obstacle(self._page) or ""

    @cached_property
    def text(self) -> str:
        """All that a reader sees, folded."""
        return fold(text_of(self._page.root))
