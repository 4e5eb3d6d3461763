"""Each paper's experiment, run on the data given and set beside what was published."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphrec.cluster import on_cluster
from graphrec.errors import SettingError
from graphrec.evaluation.papers import lu, schedl
from graphrec.evaluation.report import check_report, write_page
from graphrec.evaluation.report.comparison import listed
from graphrec.evaluation.report.document import Document
from graphrec.evaluation.results import versions
from graphrec.evaluation.sources import (
    ReadOptions,
    Source,
    held_out,
    listening_of,
    pair_in,
    split_of,
)
from graphrec.runtime.progress import notice

_PAPERS = {"schedl": schedl, "lu": lu}


@dataclass(frozen=True)
class Reproduction:
    findings: dict[str, Any]
    document: Document

    def to_dict(self) -> dict[str, Any]:
        return self.findings


def reproduce(
    paper: str,
    source: Source,
    *,
    seed: int = 0,
    users: int | None = None,
    pool: bool = False,
    emd: str | None = None,
    report: str | Path | None = None,
    force: bool = False,
    scheduler: str | None = None,
    read_options: ReadOptions = None,
) -> Reproduction:
    """Files that hold a split are used as one, unless `pool` asks for the paper's own protocol.

    `users` is the size of the paper's subset: Schedl's 767 most active, or Lu's 110,000.
    """
    paper = paper.lower()
    if paper not in _PAPERS:
        raise SettingError(f"There is no paper {paper!r}. Choose: {', '.join(_PAPERS)}.")
    if users is not None and users < 2:
        raise SettingError(f"--users must be at least 2, not {users}.")
    if emd is not None and (paper != "schedl" or emd not in ("components", "sampled")):
        raise SettingError("--emd takes components or sampled, and belongs to the paper schedl.")
    split_of(None, False, seed)
    check_report(report, force)

    source, test_files = (source, None) if pool else pair_in(source)
    listening, test = listening_of(source, read_options), None
    if test_files:
        notice(f"Using the given split; held out: {', '.join(file.name for file in test_files)}.")
        test = held_out(test_files, listening, read_options)
    experiment = _PAPERS[paper]
    options = {key: value for key, value in {"users": users, "emd": emd}.items() if value}
    with on_cluster(scheduler):
        findings = experiment.run(listening, test, seed, **options)
    findings = {"paper": paper, "seed": seed, **findings, "versions": versions()}
    record = {
        "Protocol": findings["protocol"],
        "Seed": str(seed),
        "Settings": listed(findings["settings"]),
        "Versions": listed(findings["versions"]),
    }
    lead, sections = experiment.described(findings)
    document = Document(experiment.TITLE, lead, sections, record)
    if report:
        write_page(document, report, force)
    return Reproduction(findings, document)
