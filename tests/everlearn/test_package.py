import subprocess
import sys

import pytest
import torch

from everlearn.core.errors import Unavailable
from everlearn.nn import packing


def test_weights_of_a_newer_format_are_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(packing, "FORMAT", packing.FORMAT + 1)
        newer = packing.pack({"weight": torch.ones(1)}, {})
    with pytest.raises(Unavailable, match="newer Everlearn"):
        packing.unpack(newer)


def test_the_package_and_the_command_import_nothing_heavy():
    code = (
        "import sys, everlearn; assert not {'service', 'learner', 'memory_store'} & set(sys.modules);"
        "import service.cli; print({'torch', 'sqlalchemy', 'fastapi'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_client_is_imported_on_first_use_and_brings_no_server():
    code = (
        "import sys, everlearn; assert not {'httpx', 'pydantic'} & set(sys.modules);"
        "from everlearn import *; assert Client and set(everlearn.__all__) <= set(dir(everlearn));"
        "print({'torch', 'numpy', 'sqlalchemy', 'fastapi', 'service'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
