"""Signals about wrappers. Each is sent with ``domain``, ``name``, ``spider`` and what is noted."""

wrapper_loaded = object()  # wrapper
wrapper_learned = object()  # wrapper, learning, pages
learning_failed = object()  # error
wrapper_broken = object()  # fields, url
wrapper_repaired = object()  # wrapper, mended
wrapper_refreshed = object()  # wrapper
repair_proposed = object()  # wrapper, reason
repair_failed = object()  # failed, url
junk_page = object()  # url, cause
page_refused = object()  # url, cause
