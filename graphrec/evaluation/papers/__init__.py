"""Each paper's experiment, run on the data given and set beside what was published."""

from dataclasses import dataclass
from typing import Any

from graphrec.cluster import on_cluster
from graphrec.errors import SettingError
from graphrec.evaluation.arguments import DataSource, PathLike, ReadOptions, check_arguments
from graphrec.evaluation.papers import lu, schedl
from graphrec.evaluation.report.document import Document, ReportTable
from graphrec.evaluation.report.page import Summarised, check_report, write_page
from graphrec.evaluation.results import list_versions
from graphrec.evaluation.sources import find_given_split, read_listening, read_test
from graphrec.runtime.progress import notice

_PAPERS = {"schedl": schedl, "lu": lu}


@dataclass(frozen=True, repr=False)
class Reproduction(Summarised):
    """An experiment's figures, and the report that sets them beside the published ones."""

    findings: dict[str, Any]
    document: Document

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.findings

    def _summarise(self) -> tuple[str, list[ReportTable]]:
        return self.document.lead, self.document.tables


@check_arguments
def reproduce(
    paper: str,
    source: DataSource,
    *,
    seed: int = 0,
    users: int | None = None,
    pool: bool = False,
    emd: str | None = None,
    report: PathLike | None = None,
    force: bool = False,
    scheduler: str | None = None,
    read_options: ReadOptions = None,
) -> Reproduction:
    """Run the experiment of the paper `schedl` or `lu` on a graph, tables, files or frames.

    Files that hold a split are used as one, unless `pool` asks for the paper's own protocol.
    `users` is the size of the paper's subset: Schedl's 767 most active, or Lu's 110,000.
    """
    paper = paper.lower()
    if paper not in _PAPERS:
        raise SettingError(f"There is no paper {paper!r}. Choose: {', '.join(_PAPERS)}.")
    if emd is not None and (paper != "schedl" or emd not in ("components", "sampled")):
        raise SettingError("--emd takes components or sampled, and belongs to the paper schedl.")
    check_report(report, force)

    source, test_files = (source, None) if pool else find_given_split(source)
    listening, test = read_listening(source, read_options), None
    if test_files:
        notice(f"Using the given split; held out: {', '.join(file.name for file in test_files)}.")
        test = read_test(test_files, listening, read_options)
    experiment = _PAPERS[paper]
    options = {key: value for key, value in {"users": users, "emd": emd}.items() if value}
    with on_cluster(scheduler):
        findings = experiment.run(listening, test, seed, **options)
    findings = {"paper": paper, "seed": seed, **findings, "versions": list_versions()}
    record = {key.title(): findings[key] for key in ("protocol", "seed", "settings", "versions")}
    lead, sections = experiment.describe(findings)
    document = Document(experiment.TITLE, lead, sections, record)
    if report:
        write_page(document, report, force)
    return Reproduction(findings, document)
