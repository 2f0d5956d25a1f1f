import json

from projects import ROOT, Project


def test_the_feed_uses_each_limit_and_leaves_out_controls_and_what_is_only_shown(toy):
    commits = [toy.commit() for _ in range(3)]
    commits += [toy.set_values(a=1.03e-6, peer=6e-6, raw=8e-6) for _ in range(4)]
    toy.asv("run", "HEAD~7..HEAD", "-a", "rounds=1")
    toy.asv("publish")
    (regression,) = json.loads((toy.path / "html/regressions.json").read_text())["regressions"]
    assert regression[0] == "toy.Toy.track_time('a')"
    assert commits[3][:8] in (toy.path / "html/regressions.xml").read_text()
    assert not toy.git("status", "--porcelain", "html")


def test_a_publish_that_fails_leaves_the_last_site(toy):
    toy.asv("run", "-b", "count")
    toy.asv("publish")
    toy.write("results/benchmarks.json", "{")
    assert "benchmarks.json" in toy.asv("publish", status=1)
    assert (toy.path / "html/index.json").exists()
    assert not list(toy.path.glob("*.partial"))


def test_the_committed_results_belong_to_todays_series(tmp_path):
    """Stored history hangs on names, axes, units and versions. A change to one needs a migration."""
    project = Project.create(tmp_path / "suite", "benchmarks", "kernels")
    project.commit()
    project.asv("run", "-b", "just-discover")
    today, stored = (
        json.loads((root / "results/benchmarks.json").read_text()) for root in (project.path, ROOT)
    )
    assert today.pop("version") == stored.pop("version")
    for name, old in stored.items():
        assert [today[name][key] for key in ("version", "unit", "param_names")] == [
            old[key] for key in ("version", "unit", "param_names")
        ]
        assert all(
            set(was) <= set(now) for was, now in zip(old["params"], today[name]["params"], strict=True)
        )
    for path in ROOT.glob("results/*/*-cuda-*.json"):
        assert path.with_suffix(".provenance").exists()
