"""The command, the server and Ray, each beside the same model called from Python."""

import asyncio
import base64
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import psutil

import mner

_MNER = [sys.executable, "-m", "mner"]
_HEAD = "POST /tag HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
_ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def _run(*command: object) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - started


async def _clients(port: int, bodies: list[bytes], clients: int) -> list[tuple[int, float, bytes]]:
    """Bare keep-alive connections, since the clients share the server's cores."""
    answers, waiting = {}, iter(enumerate(bodies))

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for number, body in waiting:
            started = time.perf_counter()
            writer.write(f"{_HEAD}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
            reply = await reader.readuntil(b"\r\n\r\n")
            content = await reader.readexactly(int(re.search(rb"content-length: (\d+)", reply)[1]))
            answers[number] = (int(reply.split()[1]), time.perf_counter() - started, content)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return [answers[number] for number in range(len(bodies))]


async def _flood(port: int, bodies: list[bytes], rate: float) -> list[tuple[int, float, bytes]]:
    """Requests at a fixed rate, whether or not the earlier ones have been answered."""
    started, sent = time.perf_counter(), []
    for number, body in enumerate(bodies):
        await asyncio.sleep(started + number / rate - time.perf_counter())
        sent.append(asyncio.create_task(_clients(port, [body], 1)))
    return [answer for [answer] in await asyncio.gather(*sent)]


def command_line(model: Path, posts: Path) -> Iterator[str]:
    post = next(mner.read(posts))
    yield f"mner --help: {statistics.median(_run(*_MNER, '--help') for _ in range(5)):.2f} s"
    one = [*_MNER, "tag", post.text, "--image", post.images[0], "--model", model, "--every-image"]
    yield f"mner tag, cold, reading the picture: {statistics.median(_run(*one) for _ in range(5)):.2f} s"


def server(model: Path, path: Path) -> Iterator[str]:
    tagger, posts = mner.load(model), list(mner.read(path))
    images = (base64.b64encode(Path(post.images[0]).read_bytes()).decode() for post in posts)
    bodies = [
        json.dumps({"text": p.text, "context": p.context, "image": i}).encode()
        for p, i in zip(posts, images, strict=True)
    ]
    raw = [mner.Post(post.text, post.images, context=post.context) for post in posts]
    list(tagger.tag_many(raw[:50]))
    started = time.perf_counter()
    expected = list(tagger.tag_many(raw))
    capacity, alone = len(raw) / (time.perf_counter() - started), []
    for post in raw[:100]:
        started = time.perf_counter()
        tagger.tag_posts([post])
        alone.append(time.perf_counter() - started)
    with psutil.Popen(
        [*_MNER, "serve", "--model", str(model), "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            port = int(process.stderr.readline().rpartition(":")[2])
            lone = statistics.median(seconds for _, seconds, _ in asyncio.run(_clients(port, bodies[:100], 1)))
            yield f"one client: {1000 * lone:.1f} ms, against {1000 * statistics.median(alone):.1f} ms from Python"
            started = time.perf_counter()
            answers = asyncio.run(_clients(port, bodies, 16))
            speed = len(bodies) / (time.perf_counter() - started)
            found = ([(e["start"], e["end"], e["label"]) for e in json.loads(body)["entities"]] for *_, body in answers)
            same = sum(
                own == [(e.start, e.end, e.label) for e in r.entities] for own, r in zip(found, expected, strict=True)
            )
            yield f"16 clients: {speed:.0f} posts/s, {speed / capacity:.0%} of Python's; {same} of {len(raw)} alike"
            for _ in range(3):
                statuses = Counter(status for status, *_ in asyncio.run(_flood(port, 2 * bodies, 3 * speed)))
                yield f"three times that load: statuses {dict(statuses)}, {process.memory_info().rss / 1e6:.0f} MB"
        finally:
            process.terminate()


def on_ray(model: Path, posts: Path) -> Iterator[str]:
    """Start-up is what each command takes for a few posts. Ray runs in a network namespace of its own."""
    with posts.open() as lines:
        (few := posts.with_name("few.jsonl")).write_text("".join(islice(lines, 4)))
    count, out = sum(1 for _ in mner.read(posts)), posts.with_name("out.jsonl")
    commands = {
        "tag": lambda source: [*_MNER, "tag", "--input", source, "--output", out, "--model", model],
        "batch": lambda source: [
            *(_ISOLATED if sys.platform == "linux" else []),
            *_MNER,
            "batch",
            source,
            out,
            "--model",
            model,
        ],
    }
    for name, command in commands.items():
        start_up, whole = _run(*command(few)), _run(*command(posts))
        yield f"mner {name}: {count} posts at {count / (whole - start_up):.0f} a second, after {start_up:.1f} s"
    os.remove(out)
