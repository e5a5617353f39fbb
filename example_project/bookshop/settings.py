BOT_NAME = "bookshop"
SPIDER_MODULES = ["bookshop.spiders"]

ADDONS = {"scrapy_robustwrap.Addon": 500}

FEED_EXPORT_ENCODING = "utf-8"
TELNETCONSOLE_ENABLED = False
