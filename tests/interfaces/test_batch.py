"""`mner batch`. Ray runs only in a network namespace of its own, where there is nothing but loopback."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest
import tiny

import mner
from mner.batch.cluster import NO_PROBES
from mner.batch.parts import split

ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture
def posts(data, tmp_path):
    records = [json.loads(line) for line in (data / "test.jsonl").read_text().splitlines()]
    return tiny.write_lines(tmp_path / "in.jsonl", [records[n % 36] | {"id": n} for n in range(6_000)])


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_parts_hold_each_row_once_with_its_place_in_the_file(suffix, posts):
    path = posts.with_name(f"saved.{suffix}")
    if suffix == "parquet":
        mner.write(mner.read(posts), path)
    else:
        path.write_bytes(b"\xef\xbb\xbf" + posts.read_bytes().replace(b"\n", b"\r\n").rstrip())
    parts = split([path], None)
    rows = [row for part in parts for row in part.rows(None)]
    assert len(parts) > 15
    assert [row.record["id"] for row in rows] == list(range(6_000))
    assert [row.where for row in rows] == [post.where for post in mner.read(path)]


def test_it_refuses_to_replace_its_input(posts, exported, cli):
    assert "among the input" in cli("batch", posts, posts, "--model", exported("base")).err


@pytest.fixture
def namespace():
    if sys.platform != "linux" or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made here")


def test_rays_cloud_probes_open_no_socket(namespace):
    program = """
import sys; from ray._common.usage.usage_lib import get_cloud_from_metadata_requests as probe
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print(event)); print(probe())"""
    command = [*ISOLATED, sys.executable, "-c", program]
    assert subprocess.run(command, env=os.environ | NO_PROBES, capture_output=True, text=True).stdout == "unknown\n"


def test_a_killed_worker_and_a_killed_driver_leave_each_post_exactly_once(namespace, posts, exported, data, tmp_path):
    posts.write_bytes(posts.read_bytes() + b"{broken\n")
    out, work = tmp_path / "out.jsonl", tmp_path / "out.jsonl.partial"
    arguments = ["batch", posts, out, "--model", exported("base"), "--images", data / "images", "--workers", "1"]
    command = [*ISOLATED, sys.executable, "-m", "mner", *arguments]

    def wait_for_parts(count):
        while (done := len(list(work.glob("*.counts")))) < count:
            assert driver.poll() is None
            time.sleep(0.01)
        return done

    with psutil.Popen(command) as driver:
        done = wait_for_parts(2)
        [worker] = [child for child in driver.children(True) if "MapWorker" in " ".join(child.cmdline())]
        worker.kill()
        wait_for_parts(done + 5)
        for process in [*driver.children(True), driver]:
            process.kill()
    assert not out.exists()
    changed = subprocess.run([*command, "--every-image"], capture_output=True, text=True)
    assert changed.returncode == 2 and "--overwrite" in changed.stderr
    again = subprocess.run(command, capture_output=True, text=True)
    assert again.returncode == 1 and "already done" in again.stderr, again.stderr
    *rows, bad = (json.loads(line) for line in out.read_text().splitlines())
    assert [row["id"] for row in rows] == list(range(6_000))
    assert all(row["entities"][0]["label"] == row["image"].removesuffix(".png") for row in rows)
    assert "in.jsonl:6001" in bad["error"]
    assert not work.exists()
