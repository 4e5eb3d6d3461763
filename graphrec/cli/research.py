"""Commands that measure models. Each imports the library when it runs, so that help is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

import graphrec
from graphrec.cli import options
from graphrec.cli.output import Format, print_json, print_table, say
from graphrec.errors import SettingError

if TYPE_CHECKING:
    from graphrec.evaluation.arguments import DataSource
    from graphrec.evaluation.report.document import Document

Paths = Annotated[
    list[Path] | None, Argument(help="Files or folders to use in place of the stored graph.")
]
Train = Annotated[
    list[Path] | None, Option(metavar="PATH", help="Training files, in place of the stored graph.")
]
Seed = Annotated[int, Option(help="Seeds the split.")]


@dataclass(frozen=True)
class Splitting:
    """What is held out. The fields have the names of the library's arguments."""

    protocol: Annotated[
        str | None, Option(metavar="folds|halves|time", help="How to split.", show_default="folds")
    ] = None
    level: options.Level = None
    seed: Seed = 0
    test_users: Annotated[
        int | None, Option(help="How many users hide a half.", show_default="a tenth")
    ] = None
    after: Annotated[
        str | None,
        Option(metavar="DATE", help="Hold out later listens (UTC).", show_default="the last fifth"),
    ] = None


@dataclass(frozen=True)
class Running:
    """Where an experiment runs and is reported, with the library's names."""

    report: Annotated[
        Path | None, Option(metavar="FILE", help="Also write an HTML page with charts.")
    ] = None
    force: options.Force = False
    scheduler: options.Scheduler = None


def evaluate(
    paths: Paths = None,
    *,
    models: options.Models = None,
    predictions: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Another system's user, item, and score or rank. {fold} in the path stands for "
            "a fold's number. Repeat for more systems.",
        ),
    ] = None,
    splitting: Splitting,
    train: Train = None,
    test: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Held-out plays: your own split.")
    ] = None,
    at: Annotated[str, Option(metavar="N,N…", help="The lengths of list to score.")] = "10,100,500",
    beta: options.Beta = 0.0,
    discover: options.Discover = 0.0,
    no_fallback: Annotated[
        bool, Option("--no-fallback", help="Do not fill short lists with popular items.")
    ] = False,
    tuned: Annotated[
        bool, Option("--tune", help="Tune each model on each fold's training rows first.")
    ] = False,
    through_graph: Annotated[
        bool, Option("--through-graph", help="Score Cypher's lists, on a scratch store.")
    ] = False,
    running: Running,
    reading: options.Reading,
    db: options.Db = None,
    output: Format,
) -> None:
    """Compare models on held-out listens. No graph is changed."""
    cutoffs = _parse_cutoffs(at)
    from graphrec import evaluation
    from graphrec.evaluation.comparison_report import describe_evaluation

    with _open_source([*(train or ()), *(paths or ())], db, read_only=True) as source:
        found = evaluation.evaluate(
            source,
            models or None,
            predictions=predictions or None,
            test=test or None,
            cutoffs=cutoffs,
            beta=beta,
            discover=discover,
            fallback=not no_fallback,
            tune=tuned,
            through_graph=through_graph,
            read_options=reading.to_keywords(),
            **vars(splitting),
            **vars(running),
        )
    if output.is_table:
        _print_document(describe_evaluation(found))
    else:
        rows = [(result.model, *result.metrics.values()) for result in found.results]
        output.show(found.to_dict(), ("model", *found.results[0].metrics), rows)
    if running.report:
        say(f"Wrote {running.report}.")


def tune(
    model: Annotated[
        str, Option("--model", "-m", metavar="SPEC", help="Settings that it names stay fixed.")
    ],
    paths: Paths = None,
    *,
    train: Train = None,
    metric: Annotated[str, Option(help="What to raise.")] = "ndcg@10",
    level: options.Level = None,
    seed: Seed = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Search, and store nothing.")] = False,
    scheduler: options.Scheduler = None,
    reading: options.Reading,
    db: options.Db = None,
    output: Format,
) -> None:
    """Search a model's settings on validation rows, and store the winner in the graph."""
    from graphrec import evaluation

    with _open_source([*(train or ()), *(paths or ())], db, read_only=dry_run) as source:
        found = evaluation.tune(
            source,
            model,
            level=level,
            metric=metric,
            seed=seed,
            store=not dry_run,
            scheduler=scheduler,
            read_options=reading.to_keywords(),
        )
    rows = [(trial.model, trial.score) for trial in found.trials[: None if output.as_csv else 10]]
    title = f"The best of {len(found.trials)} trials"
    output.show(found.to_dict(), ("model", found.metric), rows, title)
    say(f"On validation rows, {found.metric} went from {found.untuned:.4f} to {found.score:.4f}.")
    if found.stored:
        say(f"Stored {found.model}.")
    elif found.score > found.untuned:
        say(f"Nothing was stored. Use -m {found.model}")


def split(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write the folds to.")],
    paths: Paths = None,
    *,
    splitting: Splitting,
    file_format: Annotated[
        Literal["csv", "parquet"],
        Option("--format", case_sensitive=False, help="That of the tables of plays."),
    ] = "csv",
    force: options.Force = False,
    reading: options.Reading,
    db: options.Db = None,
    as_json: options.Json = False,
) -> None:
    """Write the folds that evaluate makes, for other systems to train on."""
    from graphrec import evaluation

    with _open_source(paths or [], db, read_only=True) as source:
        written = evaluation.split(
            source,
            out,
            format=file_format,
            force=force,
            read_options=reading.to_keywords(),
            **vars(splitting),
        )
    frame = written.to_frame()
    Format(as_json).show(written.to_dict(), frame.columns, frame.rows(), written.describe())
    say(f"Wrote {out}. To score another system: graphrec evaluate {out} --predictions FILE")


def reproduce(
    paper: Annotated[Literal["schedl", "lu"], Argument(case_sensitive=False, help="Whose.")],
    paths: Annotated[list[Path], Argument(help="The data: files, or a folder.")],
    *,
    users: Annotated[
        int | None,
        Option(help="The size of the paper's subset.", show_default="767, or 110,000 for lu"),
    ] = None,
    pool: Annotated[
        bool, Option("--pool", help="Pool train and test files, and split as the paper did.")
    ] = False,
    emd: Annotated[
        Literal["components", "sampled"] | None,
        Option(help="How geo compares Schedl's subset.", show_default="components"),
    ] = None,
    seed: Seed = 0,
    running: Running,
    reading: options.Reading,
    as_json: options.Json = False,
) -> None:
    """Run a paper's whole experiment, and show our tables beside the published ones."""
    from graphrec import evaluation

    found = evaluation.reproduce(
        paper,
        paths,
        seed=seed,
        users=users,
        pool=pool,
        emd=emd,
        **vars(running),
        read_options=reading.to_keywords(),
    )
    if as_json:
        print_json(found.to_dict())
    else:
        _print_document(found.document)
    if running.report:
        say(f"Wrote {running.report}.")


@contextmanager
def _open_source(paths: list[Path], db: str | None, read_only: bool) -> Iterator["DataSource"]:
    if paths:
        yield paths
    else:
        with graphrec.open(db, read_only=read_only) as graph:
            yield graph


def _parse_cutoffs(text: str) -> list[int]:
    try:
        return [int(word) for word in text.split(",")]
    except ValueError:
        raise SettingError(f"--at takes lengths such as 10,500, not {text!r}.") from None


def _print_document(document: "Document") -> None:
    print(document.lead)
    for table in document.tables:
        print()
        print_table(table.columns, table.rows, table.title)
        if table.note:
            print(table.note)
