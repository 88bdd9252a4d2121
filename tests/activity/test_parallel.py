import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest

from agent_session_context.system import workers
from agent_session_context.system.workers import Workers


def with_pid(item):
    return item, os.getpid()


def test_results_are_ordered_and_come_from_other_processes():
    with Workers(2) as workers:
        items, pids = zip(*workers.map(with_pid, range(500)), strict=True)
    assert items == tuple(range(500))
    assert len(set(pids) - {os.getpid()}) == 2


@pytest.mark.skipif(os.name == "nt", reason="asks after processes with signal 0")
def test_an_interrupt_leaves_no_worker_and_little_was_read_ahead():
    endless, taken = count(), []

    def interrupted():
        with Workers(2) as workers:
            taken.extend(islice(workers.map(with_pid, endless), 100))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert next(endless) < 500
    for pid in {pid for _, pid in taken}:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_a_stream_comes_whole_and_in_order():
    with Workers(1) as workers:
        assert list(workers.stream(range, 5000, abs)) == list(range(5000))


def test_a_stream_can_be_left_before_its_end():
    with Workers(1) as workers:
        assert list(islice(workers.stream(count, 7, abs), 2)) == [7, 8]


def test_a_stream_stops_short_if_its_worker_fails_and_is_empty_without_one():
    with Workers(1) as workers:
        assert list(workers.stream(range, "seven", abs)) == []
    with Workers(0) as workers:
        assert list(workers.stream(range, 7, abs)) == []


def test_an_error_is_raised_in_the_caller():
    with Workers(2) as workers:
        with pytest.raises(ValueError, match="seven"):
            list(workers.map(int, ["1", "seven"]))
        assert list(workers.map(abs, range(200))) == list(range(200))


def test_the_caller_works_where_processes_cannot_be_made(monkeypatch):
    def refused(*arguments, **options):
        raise PermissionError

    monkeypatch.setattr(subprocess, "Popen", refused)
    with Workers(2) as workers:
        assert list(workers.map(with_pid, [1])) == [(1, os.getpid())]


def test_a_small_store_starts_no_process():
    with Workers.for_reading([1000] * 100) as workers:
        assert list(workers.map(with_pid, [1])) == [(1, os.getpid())]


def test_it_serves_several_threads_at_once():
    def work(start):
        with Workers(2) as workers:
            return sum(workers.map(abs, range(start, start + 100)))

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(work, [0, 100])) == [4950, 14950]


def test_a_script_needs_no_main_guard_and_its_folder_shadows_nothing(home, tmp_path):
    (home / "pickle.py").write_text("print('shadowed')")
    script = tmp_path / "script.py"
    script.write_text(
        "import os\n"
        "from agent_session_context.system.workers import Workers\n"
        "print('once')\n"
        "with Workers(2) as workers:\n"
        "    from operator import call\n"
        "    print(os.getpid() in workers.map(call, [os.getpid]))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("once\nFalse\n", "")


@pytest.mark.parametrize("view", [("-f", "json"), ("-f", "jsonl"), ("--detail",)])
def test_workers_give_the_same_account(cli, recording, monkeypatch, view):
    for name in ("claude-mcp", "claude-subagent", "claude-resume-fork", "codex-fork"):
        recording(name)
    alone = cli("activity", "--since", "all", *view)
    monkeypatch.setattr(Workers, "for_reading", lambda sizes, most: Workers(2))
    monkeypatch.setattr(workers, "_results", lambda function, batch, answer: answer.result())
    assert cli("activity", "--since", "all", *view) == alone
