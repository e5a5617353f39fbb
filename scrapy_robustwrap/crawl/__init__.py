"""The Scrapy side: the add-on, its middleware, ``@extracts`` and the holding of pages."""
