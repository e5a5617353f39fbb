"""The largest inputs that we take. Past one, a ``LimitError`` says which."""

MAX_PAGE_CHARACTERS = 20_000_000
MAX_PAGE_NODES = 500_000
MAX_DEPTH = 1_000
MAX_RECORDS = 20_000
MAX_SEEDS = 10_000
