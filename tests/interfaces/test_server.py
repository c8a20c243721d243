import asyncio
import base64
import os
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
import tiny

import mner
from mner.server.app import create_app

RED = base64.b64encode(tiny.picture("RED")).decode()


@contextmanager
def served(model, *options, **variables):
    command = [sys.executable, "-m", "mner", "serve", "--model", model, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            address = re.search(r"http://\S+", process.stderr.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                client.process = process
                yield client
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def client(exported):
    with served(exported("base")) as client:
        yield client


def test_concurrent_clients_get_the_taggers_answers(client, exported, data):
    posts = list(mner.read(data, split="test"))
    expected = mner.load(exported("base")).tag_many(posts)

    def ask(post):
        with open(post.images[0], "rb") as file:
            body = {"id": post.id, "text": post.text, "image": base64.b64encode(file.read()).decode(), "lang": "en"}
        return client.post("/tag", json=body).json()

    with ThreadPoolExecutor(16) as pool:
        for answer, result in zip(pool.map(ask, posts), expected, strict=True):
            assert [(e["start"], e["end"], e["label"]) for e in answer["entities"]] == tiny.spans(result)
            assert (answer["id"], answer["lang"], answer["image_status"]) == (result.id, "en", "used")
    assert float(re.search(r'mner_posts_total\{image_status="used"\} (\S+)', client.get("/metrics").text)[1]) >= 36


def test_a_picture_can_be_uploaded(client):
    answer = client.post("/tag/upload", data={"text": "Ada is back"}, files={"image": tiny.picture("BLUE")}).json()
    assert answer["entities"][0]["label"] == "BLUE"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "text"),
        ({"text": "a" * 100_001}, "100000"),
        ({"text": "Ada is back", "image": "https://example.com/a.png"}, "never opened"),
        ({"text": "is back", "image": base64.b64encode(b"not a picture").decode()}, "not a picture"),
    ],
)
def test_a_bad_post_is_refused_with_its_cause_and_harms_no_other(client, body, cause):
    alone = client.post("/tag", json=body)
    assert alone.status_code == 422 and cause in alone.json()["error"] and len(alone.text) < 300
    bad, good = client.post("/tag/batch", json={"posts": [body, {"text": "Ada is back", "image": RED}]}).json()["posts"]
    assert cause in bad["error"] and good["entities"][0]["label"] == "RED"


def test_a_path_is_never_opened(client, data):
    assert client.post("/tag", json={"text": "Ada is back", "image": str(data / "images/RED.png")}).status_code == 422


def test_a_large_request_is_refused_before_its_body_is_sent(client):
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(b"POST /tag HTTP/1.1\r\nHost: localhost\r\nContent-Length: 75000001\r\n\r\n")
        assert b" 413 " in connection.recv(4096)
    assert client.post("/tag", content=(b" " * 1_000_000 for _ in range(76))).status_code == 413


def test_without_a_key_it_stays_on_loopback(client, cli, exported):
    assert client.get("/health", headers={"Host": "example.com"}).status_code == 403
    ran = cli("serve", "--model", exported("base"), "--host", "0.0.0.0")
    assert ran.status == 2 and "MNER_API_KEY" in ran.err


def test_a_key_is_needed_posts_are_not_logged_and_a_stop_finishes_what_was_accepted(exported):
    with served(exported("base"), MNER_API_KEY="sesame") as client:
        assert client.get("/health").status_code == 200
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            assert client.post("/tag", json={"text": "a"}, headers=headers).status_code == 401
        client.headers["Authorization"] = "Bearer sesame"
        with ThreadPoolExecutor(1) as pool:
            slow = pool.submit(client.post, "/tag/batch", json={"posts": [{"text": "Ada is back " * 4000}] * 8})
            while "mner_waiting_posts 8" not in client.get("/metrics").text:
                assert not slow.done()
            client.process.terminate()
            assert len(slow.result().json()["posts"]) == 8
        assert "Ada" not in client.process.stderr.read()


class Held:
    """A tagger that waits to be let go, and fails on one text."""

    labels, uses_images = (), False

    def __init__(self):
        self.go, self.batches = threading.Event(), []

    def tag_many(self, posts):
        self.go.wait()
        self.batches.append(len(posts))
        if any(post.text == "0" for post in posts) and len(self.batches) > 1:
            raise mner.InputError("this one fails")
        return [mner.Result(post, [], "none") for post in posts]


def test_requests_share_batches_overload_gets_a_503_and_a_failure_stays_alone():
    tagger = Held()

    async def flood():
        transport = httpx.ASGITransport(create_app(tagger, queue=5))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            asked = []
            for text in ["first", *"012345"]:
                asked.append(asyncio.create_task(client.post("/tag", json={"text": text})))
                await asyncio.sleep(0.05)
            await asyncio.wait(asked[5:])
            tagger.go.set()
            return [response.status_code for response in await asyncio.gather(*asked)]

    assert asyncio.run(flood()) == [200, 422, 200, 200, 200, 503, 503]
    assert tagger.batches[:2] == [1, 4]


def test_schemathesis_finds_no_server_error(client, tmp_path):
    options = ["--checks", "not_a_server_error,response_schema_conformance", "--max-examples", "25", "--seed", "0"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json", *options]
    ran = subprocess.run(
        [*command, "--phases", "examples,coverage,fuzzing"], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 0 and " passed" in ran.stdout, ran.stdout


def test_the_page_tags_a_post_with_a_picture(client, browser, data):
    with browser(str(client.base_url)) as page:
        page.fill("#text", "Ada is back 😀 <img src=x onerror=alert(1)>")
        changed = []
        for label in tiny.COLOURS:
            page.set_input_files("#file", data / f"images/{label}.png")
            page.wait_for_selector(f"#marked mark:has-text('Ada{label}')")
            assert "relevance" in page.inner_text("#status")
            changed.append(page.inner_text("#rows tr:first-child td:last-child") != "the same")
        assert sorted(changed) == [False, True]
        page.evaluate("document.querySelectorAll('#marked small').forEach((label) => label.remove())")
        assert page.text_content("#marked") == page.input_value("#text")
        page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": b"broken"})
        page.wait_for_selector("#error:has-text('not a picture')")
        assert not page.errors
        assert all(url.removeprefix("blob:").startswith(str(client.base_url)) for url in page.requests)


def test_requests_are_not_traced_even_where_a_tracer_is_installed(tagger, monkeypatch):
    trace, asked = pytest.importorskip("opentelemetry.trace"), []

    class Provider(trace.TracerProvider):
        def get_tracer(self, name, *_, **__):
            asked.append(name)
            return trace.NoOpTracer()

    async def ask():
        transport = httpx.ASGITransport(create_app(tagger))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await client.post("/tag", json={"text": "Ada is back"})

    monkeypatch.setattr(trace, "get_tracer_provider", Provider)
    assert (asyncio.run(ask()).status_code, asked) == (200, [])
