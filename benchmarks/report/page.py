"""Renders the results page from its templates."""

from pathlib import Path
from statistics import fmean

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from benchmarks.papers.arper.studies import omega
from benchmarks.report import figures, results

PAGE = Path(__file__).parents[2] / "docs" / "results.md"


def render() -> str:
    """Gives the page's text. A figure that its result file lacks is an error."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=StrictUndefined,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"n": figures.number, "span": figures.span, "mean": fmean, "omega": omega}
    return environment.get_template("page.md").render(
        result=results.read_result,
        study=results.read_study,
        source=results.source,
        rejected=figures.rejected,
        suspects=figures.suspects,
        verifier_errors=figures.verifier_errors,
    )
