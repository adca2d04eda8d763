"""The site's settings. `make docs` builds it, and `index.rst` has its navigation."""

from polars_gpu_udf import __version__ as release  # noqa: F401

project = html_title = "polars-gpu-udf"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_show_copyright = False
smartquotes_action = "D"  # dashes only, since people search for messages with straight quotes

myst_heading_anchors = 3  # so that a link to a heading works here as it does in the repository

default_role = "code"  # for the single backticks in docstrings
add_module_names = False
autodoc_typehints = "none"
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False  # or parameters that share a text would repeat it
