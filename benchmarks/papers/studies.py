"""Every study by its name, with the name of the ledger that holds its trials."""

from typing import Any

from benchmarks.papers.arper import studies as arper
from benchmarks.papers.mbpa import studies as mbpa
from benchmarks.papers.rivals import studies as rivals
from benchmarks.papers.study import Study

_BY_LEDGER: dict[str, dict[str, Study[Any]]] = {
    "arper": arper.STUDIES,
    "mbpa": mbpa.STUDIES,
    "rivals": rivals.STUDIES,
}
STUDIES = {name: (study, ledger) for ledger, studies in _BY_LEDGER.items() for name, study in studies.items()}
