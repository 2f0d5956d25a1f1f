"""The cases of a traced program, from the profiles of one round. Two sides are cut and named alike."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..model import Case, Detail, Outcome, Terms, Value
from .matching import Match, Matcher, summed
from .terms import ONLY_SHOWN, Rules, Scope, is_frequent
from .traced_series import PARTS, Measure, TracedSeries, times_of
from .traces.profile import Count, Profile, Work

Reading = dict[Case, Outcome]
_GONE = "the branch does not run this test on the GPU"
_EDITED = "the branch edits this test, so it may do less work than the base's"


class About(NamedTuple):
    """What a case measures."""

    measure: Measure | Count
    section: str | None = None
    kernel: str | None = None


class Round(NamedTuple):
    readings: list[Reading]
    """One for each side."""
    scopes: dict[str | None, Scope]
    about: dict[Case, About]


def of_round(
    series: Sequence[TracedSeries],
    profiles: Sequence[Profile],
    is_accepted: Callable[[Case], bool],
    *,
    in_turns: bool,
) -> Round:
    """There are one or two profiles. `is_accepted` speaks for the commit messages."""
    builder = _Builder(Rules(series[-1], len(profiles) > 1 and not in_turns), profiles[0], profiles[-1])
    builder.add_all(is_accepted)
    if len(profiles) == 1:
        builder.add_for_history()
    return Round(
        [builder.reading(side, own) for side, own in enumerate(series)], builder.scopes, builder.about
    )


class _Entry(NamedTuple):
    values: Sequence[Value | None]
    aliases: Sequence[str]
    about: About


class _Builder:
    def __init__(self, rules: Rules, old: Profile, new: Profile) -> None:
        self._rules, self._series, self._profiles = rules, rules.series, (old, new)
        self._matcher = Matcher(old, new)
        self._entries: dict[Measure | Count, dict[str | None, _Entry]] = defaultdict(dict)
        self.scopes: dict[str | None, Scope] = {}
        self.about: dict[Case, About] = {}

    def add_all(self, is_accepted: Callable[[Case], bool]) -> None:
        """The whole is made of what both sides have, without the sections that are accepted."""
        old, new = self._profiles
        tests = [test for test in {**new.parts, **old.parts} if test is not None]
        comparable = [None, *filter(self._add_test, tests)]
        ranges = old.ranges | new.ranges
        accepted = {
            name
            for name in (*tests, *ranges)
            if any(is_accepted(self._series.case(measure, name, [name])) for measure in times_of(name))
        }
        shared = [test for test in comparable if test not in accepted]
        if not (whole := self._scope(None, shared, accepted.isdisjoint)).match.kernels:
            whole, shared = self._scope(None, comparable), comparable
        if whole.match.kernels:
            self._add_times(whole)
            self._add_kernels(whole)
        for name in sorted(ranges.difference(tests)):
            self._add_times(
                self._scope(name, comparable, functools.partial(_holds, name))._replace(around=whole)
            )
        self._add_start_and_counts(set(shared))

    def add_for_history(self) -> None:
        """The elapsed time's parts, and how many tests it holds. A comparison has the profiles for that."""
        profile = self._profiles[0]
        works = profile.steady_work(profile.parts)
        kernels = Work.sum(work for variant, work in works.items() if variant.is_kernel)
        copies = Work.sum(work for variant, work in works.items() if not variant.is_kernel)
        parts = kernels.elapsed - kernels.idle, copies.elapsed - copies.idle, kernels.idle + copies.idle
        for measure, seconds in zip(PARTS, parts, strict=True):
            self._add(About(measure), None, [Value(max(0, seconds))])
        if tests := sum(bool(part.digest) for part in profile.parts.values()):
            self._add(About(Measure.TESTS), None, [Value(tests)])

    def reading(self, side: int, series: TracedSeries) -> Reading:
        found: Reading = {}
        for measure, entries in self._entries.items():
            if own := {name: entry for name, entry in entries.items() if entry.values[side]}:
                cases = series.series(measure, {name: entry.aliases for name, entry in own.items()}).cases
                found |= zip(cases, filter(None, (entry.values[side] for entry in own.values())), strict=True)
                self.about |= zip(cases, (entry.about for entry in own.values()), strict=True)
        return found

    def _scope(
        self,
        name: str | None,
        tests: Sequence[str | None],
        is_wanted: Callable[[frozenset[str]], bool] = lambda ranges: True,
    ) -> Scope:
        match = self._matcher.match(*(profile.steady_work(tests, is_wanted) for profile in self._profiles))
        self.scopes[name] = Scope(name, match, lambda place: place.test in tests and is_wanted(place.ranges))
        return self.scopes[name]

    def _add_test(self, test: str) -> bool:
        """Or a fixture. Returns whether the two sides' can be compared."""
        old, new = (profile.parts.get(test) for profile in self._profiles)
        scope = self._scope(test, [test])
        is_fixture = not any(part and part.digest for part in (old, new))
        is_edited = bool(old and new and old.digest != new.digest and not scope.match.is_unchanged)
        is_comparable = is_fixture or (bool(old and new) and not is_edited)
        if any(shapes[0].variant.is_kernel for shapes in scope.match.kernels.values()):
            has_base, has_head = (work.launches for work in scope.match.totals)
            is_gone = not (is_fixture or has_head)
            self._add_times(scope, _GONE if is_gone else _EDITED if is_edited and has_base else None)
            if is_comparable:
                self._add_shapes(scope)
        return is_comparable

    def _add_times(self, scope: Scope, objection: str | None = None) -> None:
        name, match, *_ = scope
        elapsed, busy = times_of(name)
        aliases = [*filter(None, [name]), self._series.name(Measure.TOTAL)]
        terms = replace(self._rules.of_elapsed(scope), objection=objection)
        times = [Value(work.elapsed, terms=terms) if work.launches else None for work in match.totals]
        self._add(
            About(elapsed, name), name, times, [*aliases, str(terms.busy), self._series.name(Measure.ELAPSED)]
        )
        terms = replace(self._rules.of_busy(scope), objection=objection)
        times = [
            Value(work.busy, {} if name else {Detail.KERNELS: _shares(match, side)}, terms=terms)
            if work.launches
            else None
            for side, work in enumerate(match.totals)
        ]
        self._add(About(busy, name), name, times, aliases)

    def _add_kernels(self, whole: Scope) -> None:
        """The longest first. One that runs only as start-up is only shown."""
        kernels = whole.match.kernels
        setup = self._matcher.match(*(profile.setup for profile in self._profiles)).kernels
        steady = {label: summed(kernels.get(label, [])) for label in {**kernels, **setup}}
        for label in sorted(steady, key=lambda label: -steady[label][1].seconds):
            early = summed(setup.get(label, []))
            works = [own if own.launches else other for own, other in zip(steady[label], early, strict=True)]
            terms = self._rules.of_kernel(kernels[label], whole) if label in kernels else ONLY_SHOWN
            self._add(About(Measure.KERNEL, None, label), label, [_mean(work, terms) for work in works])
            self._add(
                About(Measure.LAUNCHES),
                label,
                [Value(work.launches) if work.launches else None for work in works],
            )
        self._add_shapes(whole)

    def _add_shapes(self, scope: Scope) -> None:
        """In the whole, those of a kernel that has several. In a test, all."""
        measure, prefix = (Measure.SECTION_KERNEL, f"{scope.name}: ") if scope.name else (Measure.SHAPE, "")
        for label, shapes in scope.match.kernels.items():
            seen = Counter[str]()
            for shape in shapes if scope.name or len(shapes) > 1 else ():
                before, after = shape.variants
                seen[launch := "as tuned" if shape.is_tuned else shape.variant.launch] += 1
                if not (shape.variant.is_kernel and is_frequent(shape.works[0 if before else 1])):
                    continue
                terms = replace(self._rules.of_kernel([shape], scope), needs_proof=False)
                if before and after and before.launch != after.launch:
                    terms = replace(terms, note=f"launched as {before.launch} → {after.launch}")
                name = f"{prefix}{label} {launch}" + (f" #{seen[launch]}" if seen[launch] > 1 else "")
                kernel = self._series.case(Measure.KERNEL, label)
                aliases = [str(kernel), kernel.name, *filter(None, [scope.name])]
                self._add(
                    About(measure, scope.name, label),
                    name,
                    [_mean(work, terms) for work in shape.works],
                    aliases,
                )

    def _add_start_and_counts(self, shared: Collection[str | None]) -> None:
        parts = [[part for test, part in own.parts.items() if test in shared] for own in self._profiles]
        seconds = [
            max(0, own.startup - sum(part.startup for test, part in own.parts.items() if test not in shared))
            for own in self._profiles
        ]
        self._add(
            About(Measure.STARTUP),
            None,
            [Value(own, terms=self._rules.of_startup(seconds[0])) for own in seconds],
        )
        peaks = [sum(part.memory for part in own) for own in parts]
        self._add(
            About(Measure.MEMORY), None, [Value(peak, terms=self._rules.of_memory(*peaks)) for peak in peaks]
        )
        for count in Count:
            self._add(About(count), None, [Value(sum(part.counts[count] for part in own)) for own in parts])

    def _add(
        self,
        about: About,
        name: str | None,
        values: Sequence[Value | None],
        aliases: Sequence[str] = (),
    ) -> None:
        self._entries[about.measure][name] = _Entry(values, list(dict.fromkeys(aliases)), about)


def _holds(name: str, ranges: frozenset[str]) -> bool:
    return name in ranges


def _mean(work: Work, terms: Terms) -> Value | None:
    return Value(work.seconds / work.launches, launches=work.launches, terms=terms) if work.launches else None


def _shares(match: Match, side: int) -> dict[str, float]:
    works = {label: summed(shapes)[side] for label, shapes in match.kernels.items()}
    return {label: work.seconds for label, work in works.items() if work.busy}
