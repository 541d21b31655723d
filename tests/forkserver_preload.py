"""A test run has one fork server. It imports this module once, for all the processes that tests kill.

Those processes then start with their modules and data loaded, and are killed while they work on an index.
"""

import gc
from importlib import import_module

from xsearch.encoders.compiler import load_teacher
from xsearch.taxonomy.thesaurus import load_type_thesaurus

# The imports of the test modules, and the modules that xsearch and pyarrow import on first use.
PRELOADED_MODULES = [
    "conftest",
    "serving",
    "uvicorn",
    "loky",
    "pandas",
    "pyarrow.dataset",
    "pyarrow.pandas_compat",
    "xsearch.server.updater",
]

for module_name in PRELOADED_MODULES:
    import_module(module_name)
load_type_thesaurus()
load_teacher().open_on_cpu()  # `conftest` caches the ONNX session.
gc.freeze()
