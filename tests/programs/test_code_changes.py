"""What `--binaries` blames, follows and explains, in this process, on the two sides of changes.cu."""

import contextlib
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from asv_cuda.comparing import commands
from asv_cuda.comparing.compare import Options
from asv_cuda.errors import Problem, ProgramFailure
from asv_cuda.explain import binaries as explainer
from asv_cuda.explain import code_changes, listings
from asv_cuda.judge.verdict import Judge
from asv_cuda.model import Pair, Record, Status, Topic
from asv_cuda.programs import binaries, following, machine_code, sources
from asv_cuda.report import as_json, markdown, reasons, terminal
from asv_cuda.report.report import Report
from asv_cuda.subjects.recipe import Recipe
from asv_cuda.toolchain import disassembly, elf, names
from asv_cuda.workspace.workspace import Workspace
from projects import expect, run

pytestmark = [pytest.mark.needs("nvcc"), pytest.mark.xdist_group("changes")]
SOURCE = Path(__file__).with_name("changes.cu")


def at(comment):
    lines = SOURCE.read_text().splitlines()
    return f"src/changes.cu:{1 + next(n for n, line in enumerate(lines) if line.endswith(f'// {comment}'))}"


def assembled(folder, name, body, *options):
    """From PTX, which takes a small part of nvcc's time."""
    (folder / f"{name}.ptx").write_text(f".version 8.0\n.target sm_90\n.address_size 64\n{body}")
    expect(run(["nvcc", "-arch=sm_90", "-cubin", *options, f"{name}.ptx"], folder), 0)
    return (folder / f"{name}.cubin").read_bytes()


def scaling(kind, head=".entry kernel"):
    """A function that squares a value of that type."""
    return f""".visible {head}(.param .u64 x) {{ .reg .u64 p; .reg .{kind} v; ld.param.u64 p, [x];
        ld.global.{kind} v, [p]; mul.{kind} v, v, v; st.global.{kind} [p], v; ret; }}"""


class Gate:
    """Each side is a folder, with the files to write into it."""

    def __init__(self, folder, base, head, limits=(None, None), globs=("**/*.cubin",)):
        subjects = []
        for name, files, limit in zip(("base", "head"), (base, head), limits, strict=True):
            for path, content in {**files, "src/changes.cu": SOURCE.read_bytes()}.items():
                (folder / name / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / name / path).write_bytes(content)
            subjects.append((Recipe(binaries=globs, limit=limit), Workspace(folder / name, folder / "state")))
        self.sides = sources.of(subjects, contextlib.ExitStack(), gpu=None, static_only=True)
        for (source,) in reversed(self.sides):
            source.discover()
        self.pairs = [
            Pair(case, *(self._record(source, case) for (source,) in self.sides))
            for case in {**self.sides[1][0].cases, **self.sides[0][0].cases}
        ]
        self.judgement = Judge().judge(self.pairs)
        self.blamed = {(f.case.params[0].strip("'"), f.case.series.measure) for f in self.judgement.blamed}

    @staticmethod
    def _record(source, case):
        return Record(None, source.cases[case], (source.measure(case),)) if case in source.cases else Record()

    def finding(self, kernel, measure):
        return next(
            finding
            for finding in self.judgement.findings
            if (finding.case.params[0], finding.case.series.measure) == (repr(kernel), measure)
        )

    def explanations(self):
        return {own.summary: own for own in explainer.explanations(self.judgement.blamed, *self.sides)}


@pytest.fixture(scope="module")
def cubins(tmp_path_factory):
    """They are built at another path than that of the checkouts. sm_80 keeps sinf's array in local memory."""
    folder = tmp_path_factory.mktemp("mounted")
    (folder / "src").mkdir()
    shutil.copy(SOURCE, folder / "src")
    for side in "01":
        options = "-arch=sm_80", "-lineinfo", "-cubin", f"-DHEAD={side}", "-o", side
        expect(run(["nvcc", *options, "src/changes.cu"], folder), 0)
    return [(folder / side).read_bytes() for side in "01"]


@pytest.fixture(scope="module")
def gate(cubins, tmp_path_factory):
    """The branch also renames the file."""
    return Gate(tmp_path_factory.mktemp("sides"), {"old.cubin": cubins[0]}, {"out/new.cubin": cubins[1]})


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """One kernel in single precision, and the same in double."""
    folder = tmp_path_factory.mktemp("small")
    return [assembled(folder, kind, scaling(kind)) for kind in ("f32", "f64")]


def test_only_spills_arrays_and_real_double_precision_are_blamed(gate):
    local = (
        "sine_and_array",
        "grows",
        "step<float, 64>",
        "step<double, 80>",
        "overloaded(float*, int)",
        "capped",
    )
    double = "sine_and_double", "sine_and_long", "first_user", "second_user"
    assert gate.blamed == {
        *((kernel, "local_memory") for kernel in local),
        *((kernel, "uses_fp64") for kernel in double),
        ("searches", "indexes_registers"),
    }
    assert {finding.case.series.owner for finding in gate.judgement.blamed} == {"binaries.new_cubin"}
    assert gate.finding("sine_and_array", "local_memory").after >= 160
    codes = {names.forms(own.mangled)[0]: own.code for own in gate.sides[1][0].reading.binaries.kernels}
    for kernel in ("tangents", "double_sine", "prints"):
        assert (codes[kernel].opcodes["STL"] > 0, codes[kernel].local_bytes, codes[kernel].spills) == (
            True,
            0,
            0,
        )
    assert (codes["sine"].opcodes["DMUL"], codes["sine"].fp64, codes["sine_and_double"].fp64) == (1, 0, 1)


def test_occupancy_is_shown_at_one_block_size_which_is_named(gate):
    bounded, tiled = (gate.finding(kernel, "occupancy") for kernel in ("bounded", "tiled"))
    assert (bounded.before, bounded.after, bounded.note.endswith("assuming blocks of 32 threads")) == (
        32,
        32,
        True,
    )
    assert (tiled.before, tiled.after, tiled.case.is_gated) == (64, 16, False)
    assert tiled.note == "was in old.cubin; assuming blocks of 128 threads"


def test_a_new_kernel_passes_with_its_costs_shown_and_the_largest_change_comes_first(gate):
    assert gate.finding("fresh", "local_memory").status is Status.NEW
    lines = reasons.machine_code(gate.judgement)
    assert "fresh sm_80: new, and it uses 240 bytes of local memory and double precision" in lines
    kernels = [line.partition(" sm_80")[0] for line in lines]
    assert kernels.index("capped") < kernels.index("grows") < kernels.index("fresh") < kernels.index("sine")
    assert re.match(
        r".*: local memory 0 → \d+ bytes, .*;.* local loads and stores 0 →", lines[kernels.index("capped")]
    )


def test_a_failure_is_explained_once_for_each_template_and_source_line(gate):
    found = gate.explanations()
    shared = found["2 kernels (first_user, second_user) now compute in double precision."]
    (reason,) = shared.reasons
    assert (reason.topic, len(shared.cases)) == (Topic.MACHINE_CODE, 2)
    assert reason.text == f"Double-precision instructions: 0 → 1, at {at('damped')}."
    (searched,) = found["searches now keeps a long indexed array in registers."].reasons
    assert f"indexed at run time: 2 → 64, at {at('searched')}." in searched.text
    assert "sine_and_double now computes in double precision." in found
    assert "under a launch bound of 1024 threads" in found["capped now uses local memory."].reasons[0].text
    assert sorted(map(str, (case for own in found.values() for case in own.cases))) == sorted(
        str(finding.case) for finding in gate.judgement.blamed
    )
    blamed = [finding for finding in gate.judgement.blamed if "step<" in str(finding.case)]
    (steps,) = explainer.explanations(blamed, *gate.sides)
    assert steps.summary == "2 instances of step now use local memory."
    assert re.match(rf"Local memory: 0 → 320 bytes a thread, .* at {at('stored')}", steps.reasons[0].text)
    assert "On the base, it was step<double, 1>." in steps.reasons[0].evidence


def test_a_pass_names_the_kernels_that_changed_and_were_not_timed(gate):
    untimed = gate.judgement.untimed
    assert {"constant", "table", "tiled", "fresh", "sine"} <= set(untimed)
    assert "same" not in untimed

    def report(*kernels):
        pairs = [pair for pair in gate.pairs if pair.case.params[0].strip("'") in kernels]
        return Report(judgement=Judge().judge(pairs))

    assert report("same").headline == "Pass: no regression"
    passed, words = report("same", "constant", "table", "sine"), "3 kernels changed, and none was timed"
    shown = [line for line, _ in terminal.render(passed)]
    assert shown[-4:] == ["  constant", "  sine", "  table", f"Pass: no regression ({words})"]
    assert f"{words}\n\n- ` constant `\n- ` sine `\n- ` table `" in markdown.render(passed)
    assert as_json.render(passed)["untimed"] == {"summary": words, "kernels": ["constant", "sine", "table"]}
    partly = replace(passed.judgement, changed_kernels={"sine": True, "table": False})
    assert Report(judgement=partly).headline == "Pass: no regression (1 kernel changed and was not timed)"


def test_each_kind_of_change_is_described_with_its_line(cubins, gate):
    roots = [source.reading.binaries.root for (source,) in gate.sides]
    known = {name: mangled for mangled, name in names.stable(elf.Cubin(cubins[1]).kernels()).items()}
    expected = {
        "same": [],
        "constant": [f"Only constants differ: 1.5 → 2.5, at {at('constant')}."],
        "table": ["Only constants differ, at src/changes.cu:"],
        "bounded": ["The instructions are the same, but not the launch bound: none → 32."],
        "narrowed": [f"Global loads are narrower: at most 16 → 4 bytes each, at {at('narrowed')}.", "Instr"],
        "contended": ["Loads from global", "Atomic operations: 0 → 1, at ", "Barriers: 0 → 1", "Divisions"],
        "product": [
            f"Tensor-core instructions: 2 → 0, which the base had at {at('product')}.",
            "Global loads",
            "Global stores",
            "Instr",
        ],
        "looked_up": [
            f"Loads from constant memory by a per-thread index: 0 → 1, at {at('looked up')}; ",
            "Instr",
        ],
    }
    kernels = [
        listings.Kernel(cubin, known[name], root)
        for name in expected
        for cubin, root in zip(cubins, roots, strict=True)
    ]
    read = iter(listings.read(kernels))
    for starts in expected.values():
        sentences = code_changes.Comparison(next(read), next(read)).sentences()
        assert len(sentences) == len(starts) and all(map(str.startswith, sentences, starts)), sentences
    plain, fresh = listings.read(
        [listings.Kernel(cubins[1], known[name], roots[1]) for name in ("same", "fresh")]
    )
    assert (
        code_changes.Comparison(plain, fresh)
        .sentences()[0]
        .startswith("Local memory: 0 → 240 bytes a thread")
    )


def test_source_lines_are_those_of_nvdisasm(cubins, tmp_path):
    (tmp_path / "k.cubin").write_bytes(cubins[0])
    name = next(name for name in elf.Cubin(cubins[0]).kernels() if "product" in name)
    listed = (
        disassembly.listing("-c", "-gi", tmp_path / "k.cubin").split(f".text.{name}:")[1].split("//---")[0]
    )
    expected = {
        int(offset, 16): [
            (Path(file).name, int(line)) for file, line in re.findall(r'File "(.*?)", line (\d+)', run)
        ]
        for run, offset in re.findall(r"((?:\s*//## File .*)+)\s*/\*(\w+)\*/", listed)
    }
    (listing,) = listings.read([listings.Kernel(cubins[0], name, tmp_path)])
    ours = {step.instruction.offset: step.instruction for step in listing.steps}
    assert max(map(len, expected.values())) > 1
    assert {at: [(Path(file).name, line) for file, line in ours[at].lines] for at in expected} == expected
    product = next(step for step in listing.steps if step.instruction.opcode == "HMMA")
    assert str(product.line) == at("product")[4:]


def test_a_limit_lets_local_memory_grow_unless_only_the_branch_has_it(cubins, tmp_path):
    sides = [{"k.cubin": cubin} for cubin in cubins]
    blamed = Gate(tmp_path, *sides, limits=(0.03, 0.03)).blamed
    assert (("grows", "local_memory") in blamed, ("capped", "local_memory") in blamed) == (False, True)
    assert ("grows", "local_memory") in Gate(tmp_path, *sides, limits=(None, 0.03)).blamed
    with pytest.raises(Problem, match="--limit would have no effect"):
        commands.two_commands("a", "b", Recipe(limit=0.03), Options(print, print, static_only=True))


def test_a_namesake_neither_takes_the_blame_nor_hides_it(small, tmp_path):
    light, heavy = small
    base = {"a/main.cubin": heavy, "b/main.cubin": light}
    deleted = Gate(tmp_path / "deleted", base, {"b/main.cubin": light})
    assert (deleted.blamed, deleted.judgement.untimed) == (set(), [])
    assert not Gate(tmp_path / "added", {"b/main.cubin": light}, base).blamed
    hidden = Gate(tmp_path / "hidden", base, {"b/main.cubin": heavy})
    assert hidden.blamed == {("kernel", "uses_fp64")}
    (reason,) = hidden.explanations()["kernel now computes in double precision."].reasons
    assert (reason.text, reason.evidence) == (
        "Double-precision instructions: 0 → 1.",
        ["Build with -lineinfo to see the source line."],
    )


def test_a_kernel_is_followed_by_the_closest_name(gate):
    kernel = gate.sides[0][0].reading.binaries.kernels[0]

    def side(number, *mangled):
        codes = (replace(kernel.code, fingerprint=f"{number}{name}") for name in mangled)
        return [replace(kernel, mangled=name, code=code) for name, code in zip(mangled, codes, strict=True)]

    base = side(0, "_Z1kIfEvv", "_Z1kIdEvv", "_Z5plainPf", "_Z2opI3AddEvv", "_Z5movedv")
    head = side(1, "_Z1kIdLi4EEvv", "_Z1kIfLi4EEvv", "_Z5plainIiEvPf", "_Z2opI4GeluEvv", "_ZN2ns5movedEv")
    assert {tuple(own and own.name for own in track) for track in following.tracks(base, head)} == {
        ("k<float>", "k<float, 4>"),
        ("k<double>", "k<double, 4>"),
        ("plain", "plain<int>"),
        ("moved", "ns::moved"),
        ("op<Add>", None),
        (None, "op<Gelu>"),
    }
    (old,), (other,) = side(0, "_Z1kILb1EEvv"), side(1, "_Z1kILb0ELb1EEvv")
    tracks = following.tracks([old], [other, replace(old, mangled="_Z1kILb1ELb0EEvv")])
    assert [new.name for old, new in tracks if old] == ["k<true, false>"]


def test_a_function_counts_from_the_nearest_object_that_defines_it(tmp_path):
    caller = """.extern .func f(.param .u64 x);
        .visible .entry k(.param .u64 x) { .reg .u64 p; .param .u64 y;
        ld.param.u64 p, [x]; st.param.u64 [y], p; call f, (y); ret; }"""
    k = assembled(tmp_path, "k", caller, "-rdc=true")
    light, heavy = (
        assembled(tmp_path, kind, scaling(kind, ".func f"), "-rdc=true") for kind in ("f32", "f64")
    )
    base = {"a/f.cubin": light, "b/k.cubin": k, "b/f.cubin": light}
    assert not Gate(tmp_path / "far", base, base | {"a/f.cubin": heavy}).blamed
    near = Gate(tmp_path / "near", base, base | {"b/f.cubin": heavy})
    assert list(near.explanations()) == ["k now computes in double precision."]
    (warning,) = (
        Gate(tmp_path / "alone", base, base, globs=("b/k.cubin",)).finding("sm_90", "kernels").warnings
    )
    assert warning.startswith("Kernels call f, whose code was not read.")


def test_a_linked_cubin_has_its_children_and_counts_reserved_memory_once(tmp_path):
    (tmp_path / "k.cu").write_text("""
        __global__ void child(float* x) { __shared__ float s[640]; s[threadIdx.x] = *x * 0.3, *x = s[1]; }
        __device__ __noinline__ void start(float* x) { child<<<1, 1>>>(x); }
        __global__ void parent(float* x) { start(x); }""")
    expect(run(["nvcc", "-arch=sm_90", "-rdc=true", "-cubin", "k.cu"], tmp_path), 0)
    expect(
        run(["nvcc", "-arch=sm_90", "-dlink", "-cubin", "k.cubin", "-lcudadevrt", "-o", "linked"], tmp_path),
        0,
    )
    for name in ("k.cubin", "linked"):
        cubin = elf.Cubin((tmp_path / name).read_bytes())
        assert (cubin.launched_by("_Z6parentPf"), cubin.launched_by("_Z5childPf")) == (["_Z5childPf"], [])
        assert cubin.kernels()["_Z5childPf"].shared_bytes == 2560
        assert cubin.kernels()["_Z6parentPf"].calls[0].startswith("_Z5startPf")


def test_code_that_cannot_be_read_is_named_with_its_cause(small, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}")
    expect(run(["nvcc", "-fatbin", "-rdc=true", "-gencode=arch=compute_90,code=lto_90", "k.cu"], tmp_path), 0)
    (tmp_path / "k.cubin").write_bytes(small[0])
    (cache := tmp_path / "cache").mkdir()
    (cache / "wp_module.sm75.ptx").touch()

    def read(glob):
        return binaries.read(Recipe(binaries=(glob,)), tmp_path, binaries.matches(tmp_path, [glob]), [cache])

    with pytest.raises(ProgramFailure, match=r"only LTO-IR in k\.fatbin\. .* name the executable") as refusal:
        read("k.fatbin")
    assert "PTX" not in str(refusal.value)
    skipped, warp = read("k.*").warnings
    assert ("only LTO-IR" in skipped, "wp_module" in warp, "cuda_output" in warp) == (True, True, True)
    with pytest.raises(ProgramFailure, match=r"cuda_output.* JAX"):
        binaries.require_jit(read("jit"))


def test_an_unknown_architecture_has_no_occupancy(gate):
    (source,) = gate.sides[1]
    kernel = source.reading.binaries.kernels[0]
    future = replace(kernel, code=replace(kernel.code, capability=130))
    with pytest.raises(Problem, match="limits of sm_130 are not known"):
        future.code.occupancy  # noqa: B018
    (reading,) = machine_code.readings([replace(source.reading.binaries, kernels=[future])], {})
    measures = {case.series.measure for case in reading.outcomes}
    assert ("registers" in measures, "occupancy" in measures) == (True, False)
