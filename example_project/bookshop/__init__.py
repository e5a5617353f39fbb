"""A Scrapy project that crawls the example shop."""
