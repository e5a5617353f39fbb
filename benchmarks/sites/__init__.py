"""Seeded sites whose true records are known: goods, designs, and pages made of both."""

from benchmarks.sites.designs import DETAILS, LISTS, Design, draw_design
from benchmarks.sites.goods import Good, draw_goods
from benchmarks.sites.pages import render, shown

__all__ = ["DETAILS", "LISTS", "Design", "Good", "draw_design", "draw_goods", "render", "shown"]
