"""The ``scrapy`` subcommands. Every ``scrapy`` run imports them, so they import lazily."""
