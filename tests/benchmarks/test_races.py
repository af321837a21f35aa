import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import minisom_race, peer_race, small_jobs
from benchmarks.libraries import LIBRARIES
from benchmarks.quality import Quality
from benchmarks.runs import LibraryFailed, judge, over_rounds, reason


@pytest.fixture(scope="module")
def result(tiny, job):
    # fastersom is not in the test environment, so it fails.
    peers = [LIBRARIES["fastersom"], replace(LIBRARIES["MiniSom"], rows={"tiny": 60})]
    return peer_race.race(tiny, job, peers, sys.executable, warm_seconds=1e-9)


def test_real_workers_give_a_failure_with_its_reason_and_a_scaled_peer(result):
    assert result["runs"]["fastersom"] == {
        "failed": "ModuleNotFoundError: No module named 'fastersom'"
    }
    assert result["fastest_peer"] == "MiniSom"

    ours, theirs = result["runs"]["som"], result["runs"]["MiniSom"]
    (warm,) = theirs["warm_seconds"]
    assert (theirs["rows"], theirs["scale"]) == (60, 4)
    assert theirs["speedup"] == 4 * warm / ours["seconds"]
    assert theirs["first_speedup"] == pytest.approx(
        (theirs["first_seconds"] + 3 * warm) / ours["first_seconds"]
    )
    assert theirs["our_quality"] == pytest.approx(theirs["quality"], rel=1e-4)
    assert theirs["our_quality"] != pytest.approx(ours["quality"], rel=1e-4)
    assert json.loads(json.dumps(result["runs"], allow_nan=False)) == result["runs"]


@pytest.mark.parametrize(("target", "met"), [(1.9, True), (2, False)])
def test_the_minisom_race_holds_its_ratio_against_the_target(
    job, workers, monkeypatch, target, met
):
    monkeypatch.setitem(minisom_race.TARGETS, "batch", target)
    assert minisom_race.race(job)["target"] == {"speedup": target, "met": met}


def test_ours_and_the_fastest_peer_take_turns(tiny, job, workers):
    peers = [LIBRARIES[name] for name in ("MiniSom", "fastersom")]
    result = peer_race.race(tiny, job, peers, sys.executable, rounds=3)
    turns = ["som", "MiniSom", "fastersom", "som", "fastersom", "som", "fastersom"]
    assert [library for library, _ in workers] == turns
    assert result["runs"]["fastersom"]["rounds"]["seconds"] == [1.9] * 3


def test_a_rival_that_fails_later_keeps_its_times(tiny, job, workers, monkeypatch):
    work = peer_race.run_worker

    def fail_second(library, *arguments):
        if library != "som" and len(workers) > 3:
            raise LibraryFailed("out of memory")
        return work(library, *arguments)

    monkeypatch.setattr(peer_race, "run_worker", fail_second)
    result = peer_race.race(tiny, job, [LIBRARIES["fastersom"]], "python", rounds=4)
    rival = result["runs"]["fastersom"]
    assert rival["rounds"]["seconds"] == [1.9] * 2
    assert (rival["failed_round"], rival["speedup"]) == ("out of memory", 1.9)


def test_one_slow_round_does_not_decide():
    rounds = [
        {"seconds": warm, "first_seconds": first, "warm_seconds": [warm]}
        for warm, first in [(9, 5), (1, 40), (2, 4)]
    ]
    merged = over_rounds(rounds)
    assert (merged["seconds"], merged["first_seconds"]) == (2, 5)
    assert merged["warm_seconds"] == [9, 1, 2]


def peer(speedup, first=1, equal=True, scale=1):
    return {
        "speedup": speedup,
        "first_speedup": first,
        "equal_quality": equal,
        "scale": scale,
    }


@pytest.mark.parametrize(
    ("peers", "met"),
    [
        ([peer(3), peer(50)], True),
        ([peer(50), peer(2.9)], False),
        ([peer(50), peer(2.9, equal=False)], False),
        ([peer(3, equal=False), peer(50)], True),
        ([peer(3, equal=False), peer(50, scale=4)], False),
    ],
)
def test_a_target_needs_the_speed_and_a_peer_that_confirms_the_map(peers, met):
    standing = peer_race.standing({"target": 3}, dict(enumerate(peers)))
    assert standing["target"]["met"] is met


@pytest.mark.parametrize(("exact", "met"), [(1.01, True), (1.03, False), (0.97, False)])
def test_the_exact_rule_can_confirm_a_map_that_no_peer_does(exact, met):
    ours = {"quality": {"quantization_error": 1, "topographic_error": 0}}
    runs = {"som": ours, "rival": peer(3, equal=False)}
    standing = peer_race.standing({"target": 3}, runs, Quality(exact, 0))
    assert standing["target"]["met"] is met


def test_a_first_fit_is_held_against_the_peer_that_is_first_to_finish():
    runs = {"compiles": peer(3, first=5), "does not": peer(9, first=0.9)}
    standing = peer_race.standing({"target": 3, "first_target": 1}, runs)
    assert standing["fastest_peer"] == "compiles"
    assert standing["fastest_first_peer"] == "does not"
    assert standing["target"]["met"]
    assert not standing["first_target"]["met"]


def test_no_goal_is_judged_when_every_peer_failed():
    assert peer_race.standing({"target": 3}, {"a": {"failed": "killed"}}) == {}


@pytest.mark.parametrize(("seconds", "met"), [(0.1, True), (0.08, False)])
def test_growth_times_ten_times_the_rows(job, workers, seconds, met):
    growth = peer_race.growth(job, seconds)
    assert (growth["rows"], growth["factor"], growth["met"]) == (2400, 1 / seconds, met)


@pytest.fixture
def bench_peers(tiny, stored, workers, monkeypatch):
    """Runs the command on two tiny workloads."""
    both = {name: replace(tiny, name=name) for name in ("one", "two")}
    monkeypatch.setattr(peer_race, "WORKLOADS", both)
    monkeypatch.setattr(peer_race, "matmul_flops_per_second", lambda: 1e9)
    return lambda *arguments: peer_race.main(["--python", sys.executable, *arguments])


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        ([], ["peers.json"]),
        (["--workloads", "one"], []),
        (["--libraries", "MiniSom"], []),
        (["--libraries"], []),
        (["--no-growth"], []),
    ],
)
def test_only_a_whole_run_replaces_the_stored_results(
    bench_peers, stored, arguments, files
):
    bench_peers(*arguments)
    assert [path.name for path in stored.iterdir()] == files


def test_an_output_file_leaves_the_stored_results_alone(bench_peers, stored, tmp_path):
    bench_peers("--output", str(tmp_path / "new" / "mine.json"))
    assert json.loads((tmp_path / "new" / "mine.json").read_text())["complete"]
    assert not any(stored.iterdir())


@pytest.mark.parametrize("rates", [[1e6, 4e6], [4e6, 1e6]])
def test_every_share_is_of_the_best_rate(bench_peers, stored, job, rates, monkeypatch):
    monkeypatch.setattr(peer_race, "matmul_flops_per_second", iter(rates).__next__)
    bench_peers()
    results = json.loads((stored / "peers.json").read_text())
    assert results["matmul_flops_per_second"] == 4e6
    shares = [result["matmul_share"] for result in results["workloads"].values()]
    assert shares == [job.search_flops / 4e6] * 2


def test_a_resumed_run_repeats_nothing(bench_peers, stored, workers):
    bench_peers("--workloads", "one")
    for_one = len(workers)
    bench_peers("--resume")
    assert len(workers) == 2 * for_one
    results = json.loads((stored / "peers.json").read_text())
    assert [*results["workloads"]] == ["one", "two"]


def test_a_run_with_other_peers_is_not_resumed(bench_peers):
    bench_peers("--libraries", "MiniSom")
    with pytest.raises(SystemExit, match="Cannot resume"):
        bench_peers("--resume")


def test_the_clustered_workloads_can_be_named():
    named = ["--python", sys.executable, "--workloads", "table", "wide"]
    assert peer_race.parse_arguments(named).workloads == ["table", "wide"]


def test_a_missing_interpreter_is_named(tmp_path, capsys):
    with pytest.raises(SystemExit):
        peer_race.parse_arguments(["--python", str(tmp_path / "python")])
    assert "no interpreter at" in capsys.readouterr().err


def test_an_unusable_map_is_a_failure(job):
    with pytest.raises(LibraryFailed, match="NaN"):
        judge(job, np.full_like(job.start, np.nan))
    with pytest.raises(LibraryFailed, match=r"\(7, 4, 3\), not \(4, 7, 3\)"):
        judge(job, job.start.swapaxes(0, 1))


def test_the_reason_for_a_failure_is_its_error():
    assert (
        reason(1, "Traceback\nValueError: bad\nsee the manual\n") == "ValueError: bad"
    )
    assert reason(-9, "") == "killed by signal 9"
    assert reason(3, "") == "exit status 3"


def test_first_answers_compare_the_medians_of_fresh_processes(monkeypatch):
    figures = iter([9.0, 1.0, 2.0, 3.0, 1.0, 4.0])
    monkeypatch.setattr(small_jobs, "in_fresh_process", lambda trial: next(figures))
    line = small_jobs.first_answers()
    assert (line["seconds"], line["peer_seconds"], line["met"]) == (2, 3, True)


@pytest.mark.parametrize(("added", "met"), [(49e6, True), (50e6, False)])
def test_many_shapes_may_add_under_50_megabytes(monkeypatch, added, met):
    monkeypatch.setattr(small_jobs, "in_fresh_process", lambda trial: added)
    assert small_jobs.many_shapes()["met"] is met


@pytest.mark.slow
@pytest.mark.parametrize("name", small_jobs.LINES)
def test_each_small_job_is_really_measured(name, monkeypatch):
    monkeypatch.setattr(small_jobs, "FRESH_PROCESSES", 1)
    line = small_jobs.LINES[name]()
    if "peer" in line:
        assert line["seconds"] > 0 < line["peer_seconds"]
    else:
        assert line["added_bytes"] >= 0
