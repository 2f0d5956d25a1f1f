"""What is named from the counters that Nsight Compute 2025.3 gave for counted.cu, on an H100."""

import csv
from pathlib import Path

import pytest

from asv_cuda.errors import Problem
from asv_cuda.explain import nsight, symptoms
from asv_cuda.programs.runs import Program
from asv_cuda.programs.traces.trace import Variant
from asv_cuda.subjects.recipe import Recipe
from asv_cuda.workspace.workspace import Workspace

HERE = Path(__file__).parent
PRINTED = [(HERE / f"counted_{side}.csv").read_text() for side in (0, 1)]
NAMED = {
    "strided_loads": "uncoalesced accesses",
    "strided_stores": "uncoalesced accesses",
    "shared_columns": "bank conflicts",
    "constant_by_lane": "serialised constant loads",
    "branch_by_lane": "divergence",
    "local_array": "an array in local memory",
    "one_counter": "contended atomics",
    "one_counter_a_warp": "contended atomics",
    "no_partial_sums": "contended atomics",
    "few_shared_bins": "contended atomics",
    "few_shared_float_bins": "contended atomics",
    "atomics_apart": "more atomic traffic",
    "exact_division": "more instructions",
    "narrow_loads": "more instructions",
    "double_constant": "double precision",
    "more_bytes": "more memory traffic",
    "one_block_an_sm": "lower occupancy",
    "plain_product": "lost tensor cores",
    "unchanged": None,
}


@pytest.fixture(scope="module")
def launches():
    """Each kernel's two sets of counters, and the seconds that it lost."""
    old, new = ({name: counters for name, _, counters in nsight.read(text)} for text in PRINTED)
    before, after = (
        {
            row["Kernel Name"]: row["gpu__time_duration.sum"].replace(",", "")
            for row in csv.DictReader(text.splitlines())
        }
        for text in PRINTED
    )
    return {name: (old[name], new[name], (int(after[name]) - int(before[name])) / 1e9) for name in NAMED}


@pytest.mark.parametrize("kernel", NAMED)
def test_each_fault_gets_its_own_name_and_no_other(launches, kernel):
    assert [symptom.name for symptom in symptoms.find(*launches[kernel])] == list(
        filter(None, [NAMED[kernel]])
    )


def test_a_symptom_has_its_two_numbers_and_its_instruction(launches):
    _, new, _ = launches["strided_loads"]
    (symptom,) = symptoms.find(*launches["strided_loads"])
    assert symptom.numbers == "1.0 → 4.5 sectors of global memory for each that is needed"
    ((offset, excess),) = [entry for entry in symptom.where(new).items() if entry[1]]
    assert (0 < offset < 256, excess) == (True, 28 << 15)


def test_nothing_is_named_that_is_too_small_for_the_loss_or_that_was_not_counted(launches):
    old, new, lost = launches["shared_columns"]
    assert not symptoms.find(old, new, 20 * lost)
    lacking = new._replace(
        totals={name: value for name, value in new.totals.items() if "wavefronts" not in name}
    )
    assert not symptoms.find(old, lacking, lost)


def test_ncu_never_sets_the_clocks_and_its_refusal_is_passed_on(tmp_path, monkeypatch):

    (ncu := tmp_path / "ncu").write_text(
        f'#!/bin/sh\necho "$*" > {tmp_path}/said\necho --pipeline-boost-state ==ERROR== ERR_NVGPUCTRPERM\n'
    )
    ncu.chmod(0o755)
    monkeypatch.setattr(nsight, "path", lambda: str(ncu))
    recipe = Recipe(run=("./app",))
    program = Program(*recipe.commands, recipe, Workspace(tmp_path, tmp_path))
    with pytest.raises(Problem, match="lets only root"):
        nsight.count(program, [nsight.Launch(Variant("k"), 3)], {"k": 9}, 60)
    said = (tmp_path / "said").read_text()
    assert said.startswith("--clock-control none --pipeline-boost-state dynamic --target")
    assert "--kernel-id ::regex:^(k)$:^(3)$ --launch-count 1" in said
