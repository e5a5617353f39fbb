from importlib.metadata import version as installed_version

project = "scrapy-robustwrap"
release = installed_version(project)

extensions = ["myst_parser"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3

html_theme = "furo"
html_title = project
html_show_copyright = False
