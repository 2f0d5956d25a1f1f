import os

import pytest

from asv_cuda.errors import CompileError, MachineFault, Skip
from asv_cuda.toolchain import headers, host_c, nvrtc, sass
from asv_cuda.toolchain.catalogue import Catalogue
from asv_cuda.toolchain.unit import Unit


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASV_CUDA_CACHE", str(tmp_path / "cache"))


def sources(folder, value=1):
    (folder / "detail").mkdir(parents=True, exist_ok=True)
    (folder / "main.cu").write_text(
        '#include <detail/a.cuh>\nextern "C" __global__ void k(int* p) { *p = N; }'
    )
    (folder / "detail/a.cuh").write_text('#pragma once\n#  include "../b.inl"')
    (folder / "b.inl").write_text(f'#pragma once\n#include "detail/a.cuh"\n#define N {value}')
    return Unit.of_file(folder / "main.cu", "sm_90")


def test_an_edit_to_a_nested_header_is_compiled_even_with_its_size_and_time_unchanged(tmp_path):
    unit = sources(tmp_path, 1)
    first, status = unit.cubin().read_bytes(), (tmp_path / "b.inl").stat()
    sources(tmp_path, 2)
    os.utime(tmp_path / "b.inl", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert unit.cubin().read_bytes() != first


def test_the_same_sources_in_another_folder_are_not_compiled_again(tmp_path, monkeypatch):
    first = sources(tmp_path / "one").cubin()
    monkeypatch.delattr(nvrtc, "compile_cubin")
    assert sources(tmp_path / "two").cubin() == first


def test_the_key_covers_the_architecture_the_options_the_compiler_and_nvidias_headers(monkeypatch):
    keys = [Unit("", "sm_90").path(), Unit("", "sm_80").path(), Unit("", "sm_90", options=("-DX",)).path()]
    monkeypatch.setattr(nvrtc, "version", lambda: "99.0.0")
    keys.append(Unit("", "sm_90").path())
    monkeypatch.setattr(headers, "fingerprint", lambda: "other")
    keys.append(Unit("", "sm_90").path())
    assert len(set(keys)) == 5


def test_a_source_that_changes_during_its_compilation_is_not_cached(tmp_path, monkeypatch):
    unit, compile_cubin = sources(tmp_path, 1), nvrtc.compile_cubin
    path = unit.path()
    monkeypatch.setattr(nvrtc, "compile_cubin", lambda *args: (sources(tmp_path, 2), compile_cubin(*args)))
    with pytest.raises(Exception, match="changed while"):
        unit.cubin()
    assert not path.exists()


def test_an_include_that_cannot_be_followed_is_refused():
    with pytest.raises(CompileError, match="through a macro"):
        Unit('#define FILE "a.cuh"\n#include FILE\n', "sm_90").cubin()


def test_a_header_saved_on_windows_gives_the_same_code_or_the_cause(tmp_path):
    unit, header = sources(tmp_path), tmp_path / "b.inl"
    clean = sass.kernels(unit.cubin())
    header.write_bytes(b"// caf\xe9\r\n" + header.read_bytes().replace(b"\n", b"\r\n"))
    assert sass.kernels(unit.cubin()) == clean
    header.write_bytes(b"\xef\xbb\xbf" + header.read_bytes())
    with pytest.raises(CompileError, match=r"(?s)b\.inl.*byte order mark"):
        unit.cubin()


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[::-1]])
@pytest.mark.parametrize("suffix", [".cubin", ".sass", ".sha256"])
def test_a_damaged_entry_is_built_again(tmp_path, suffix, damage):
    unit = sources(tmp_path)
    code, content = sass.kernels(unit.cubin()), unit.cubin().read_bytes()
    for path in tmp_path.glob(f"cache/*{suffix}"):
        path.write_bytes(damage(path.read_bytes()))
    unit.path().with_suffix(".refused").write_text("left by something else")
    sass.kernels.cache_clear()
    assert (sass.kernels(unit.cubin()), unit.cubin().read_bytes()) == (code, content)


def test_a_cache_that_cannot_be_written_is_the_machines_fault(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(MachineFault, match="set ASV_CUDA_CACHE"):
        sources(tmp_path).cubin()


@pytest.mark.parametrize("is_in_preamble", [True, False])
def test_a_catalogue_sees_an_edit_to_what_its_preamble_or_a_kernel_includes(tmp_path, is_in_preamble):
    def cubin(value):
        line = sources(tmp_path, value).source
        preamble, kernel = (line, "") if is_in_preamble else ("", line)
        return Catalogue(Unit(preamble, "sm_90", (tmp_path,)), {"k": kernel}).kernel("k").cubin.read_bytes()

    assert cubin(1) != cubin(2)


def test_a_broken_kernel_fails_alone():
    lines = {
        name: f'extern "C" __global__ void {name}(int* p) {{ *p = {body}; }}'
        for name, body in ("a1", "bx", "c2")
    }
    catalogue = Catalogue(Unit("", "sm_90"), lines)
    assert catalogue.kernel("a").code.opcodes["STG"] == catalogue.kernel("c").code.opcodes["STG"] == 1
    with pytest.raises(CompileError, match='identifier "x" is undefined'):
        catalogue.kernel("b")


def test_local_memory_is_counted_as_spills():
    body = "int a[999]; for (int i = 0; i < 999; ++i) a[p[i]] = i; *p = a[p[999]];"
    code = sass.kernels(Unit(f'extern "C" __global__ void k(int* p) {{ {body} }}', "sm_90").cubin())["k"]
    assert code.spills > 1
    assert code.registers > 8


def test_with_no_c_compiler_the_native_path_is_a_skip(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(Skip, match="no C compiler"):
        host_c.compiler()
