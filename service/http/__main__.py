"""Prints the OpenAPI description."""

import json
import tempfile
import threading
from pathlib import Path

from everlearn.core.settings import Settings
from memory_store.store import open_store
from service.http.app import create_app

with tempfile.TemporaryDirectory() as folder:
    settings = Settings.model_construct(data_dir=Path(folder))  # not the caller's installation
    app = create_app(settings, open_store(settings), threading.Event())
    print(json.dumps(app.openapi(), indent=1, ensure_ascii=False))
