"""`asv publish`: read the results strictly, build the site aside, and then move it in.

asv's own begins by deleting html/, passes over a corrupt result, and fits steps to every series.
"""

import logging
import re
import tempfile
from pathlib import Path
from typing import Any

from asv import util
from asv.commands.publish import Publish
from asv.console import log
from asv.repo import get_repo

from .. import git
from ..asv_bridge.benchmarks import entry_of
from ..asv_bridge.results import BENCHMARKS, suite_as_published
from ..errors import Problem
from ..model import Series
from ..site import folder
from ..store import transaction


def _build(conf: Any, site: Path, range_spec: str | None, pull: bool) -> None:
    logging.getLogger("matplotlib").setLevel(logging.WARNING)  # asv would print its notes as its own.
    # Imported only now, since the other commands need not wait for NumPy and the plotting library.
    from ..site import accepting, explorer, history, links, loading, own_panels, page
    from ..site.report import Report
    from . import feed

    overview = feed.overview_address(conf)
    repo = get_repo(conf)
    if pull:
        repo.pull()
    repository, results = Path(repo._path), Path(conf.results_dir)
    if git.is_shallow(repository):
        raise Problem(
            f"The clone in {repository} is shallow, so most of the history would be left out. "
            "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."
        )
    if not (results / BENCHMARKS).exists():
        raise Problem(f"There is no {results / BENCHMARKS}. Run `asv run` first.")
    logs = {name: git.first_parents(repository, name) for name in map(repo.get_branch_name, conf.branches)}
    wanted = set(repo.get_hashes_from_range(range_spec)) if range_spec else None
    revisions = repo.get_revisions({commit for entries in logs.values() for commit, _, _ in entries})
    branches = {
        name: {
            commit: history.Commit(commit, subject, 1000 * date, depth, revisions[commit])
            for depth, (commit, date, subject) in enumerate(entries)
        }
        for name, entries in logs.items()
    }
    with transaction.settled(results):
        stored, listed = loading.load(results, branches, wanted), suite_as_published(results)
    if stored.off_branch:
        log.warning(
            f"{stored.off_branch} result(s) are left out, since their commits are not on {', '.join(logs)}."
        )

    origin = git.ask(repository, "config", "remote.origin.url") or ""
    prefix = links.commit_prefix(conf.show_commit_url, origin)
    tags = {tag: revisions[commit] for tag, commit in repo.get_tags().items() if commit in revisions}
    described = {key: getattr(conf, key) for key in ("project", "project_url", "hash_length")}
    cases = [case for series in stored.suite.values() for case in series.cases]
    accepted = accepting.load(repository, list(logs), Path(), cases)
    rule = feed.rule(conf, repo, revisions)
    report = Report.of(stored, rule, accepted, is_whole=not range_spec)
    for warning in (*report.warnings, *report.remarks):
        log.warning(warning)

    listed |= {name: _entry(stored.suite[name]) for name in stored.former}
    described |= {"show_commit_url": prefix or "", "tags": tags, "benchmarks": listed}
    own = own_panels.load(Path(conf.benchmark_dir))
    explorer.write(site, stored, report.events, rule, described, own.units)
    feed.write(site, report, conf.project, prefix, overview)
    page.write(site / "index.html", report, conf.project, prefix, own)


def _entry(series: Series) -> dict[str, Any]:
    return {**entry_of(series, rounds=1), "less_is_better": not series.higher_is_better}


def _publish(conf: Any, range_spec: str | None = None, pull: bool = True) -> None:
    site = Path(conf.html_dir).resolve()
    try:
        for needed in (Path(name).resolve() for name in (".", conf.results_dir, conf.benchmark_dir)):
            if needed.is_relative_to(site):
                raise Problem(f'The site would be mixed with {needed}. Choose another "html_dir".')
        site.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=site.name, suffix=".partial", dir=site.parent) as scratch:
            _build(conf, Path(scratch), range_spec, pull)
            folder.install(Path(scratch), site)
    except re.error as error:
        raise util.UserError(
            f"{error.pattern!r} in asv.conf.json is not a regular expression ({error})."
        ) from None
    except Problem as problem:
        raise util.UserError(f"{problem}\n{site} is as it was.") from None
    except OSError as error:
        raise util.UserError(f"The site cannot be written ({error}). Mend that, and publish again.") from None
    log.info(f"Wrote {site / 'index.html'}. `asv-cuda serve` shows it with the explorer.")


def apply() -> None:
    Publish.run = staticmethod(_publish)
