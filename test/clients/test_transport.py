"""The Python and TypeScript SDKs, against a server that follows a script."""

import json
import os
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler

import pytest
import servers

from bobbin.testing import PATIENCE, eventually

NODE = ["node", "--input-type=module"]

# Each prints a log, with the query that its argument holds.
PYTHON_READER = """
import json, sys, bobbin
for chunk in bobbin.Client.from_environment().get_log("container", **json.loads(sys.argv[1])):
    print(chunk.decode(), end="", flush=True)
"""
TYPESCRIPT_READER = """
import { Client, data } from "bobbin-cluster";
const params = { path: { id: "container" }, query: JSON.parse(process.argv[1]) };
const log = await data(Client.fromEnvironment().api.GET("/v1/containers/{id}/log", { params, parseAs: "stream" }));
for await (const chunk of log) process.stdout.write(chunk);
"""


@pytest.fixture(params=["python", "typescript"])
def language(request):
    return request.param


@pytest.fixture
def play(node_project, tmp_path):
    """Runs a program against the replies, and returns it with the times of its calls."""

    def play(program, replies, *, url="{0}", token=b"token"):
        calls, token_file, output = [], tmp_path / "token", tmp_path / "output"
        token_file.write_bytes(token)

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
                calls.append(time.monotonic())
                replies[min(len(calls), len(replies)) - 1](self)

            def do_POST(self):
                self.do_GET()

            def await_printed(self, text):
                """Node.js drops what is still unread when a reply breaks."""
                eventually("the output", lambda: output.read_text().startswith(text))

        with servers.serving(Handler) as address, output.open("w") as stdout:
            files = dict.fromkeys(["BOBBIN_TOKEN_FILE", "BOBBIN_MASTER_TOKEN_FILE"], str(token_file))
            env = os.environ | files | {"BOBBIN_URL": url.format(address)}
            done = subprocess.run(
                program, env=env, cwd=node_project, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=PATIENCE
            )
        done.stdout = output.read_text()
        return done, calls

    return play


def reader(language, **query):
    if language == "python":
        return [sys.executable, "-c", PYTHON_READER, json.dumps(query)]
    return [*NODE, "--eval", TYPESCRIPT_READER, json.dumps(query)]


def reply(body, status=200, *, kind="application/octet-stream", breaks=False, **headers):
    def send(call):
        call.send_response(status)
        for name, value in {"Content_Type": kind, "Content_Length": len(body) + breaks, **headers}.items():
            call.send_header(name.replace("_", "-"), value)
        call.end_headers()
        call.wfile.write(body.encode())
        if breaks:
            call.await_printed(body)

    return send


def answer(**fields):
    return reply(json.dumps(fields), kind="application/json")


def refusal(status, **headers):
    return reply('{"code": "busy", "detail": "not now"}', status, kind="application/problem+json", **headers)


def test_a_download_goes_on_where_it_broke_off(play, language):
    script = [reply("one two", breaks=True), refusal(503), reply("one", breaks=True), reply("one two three")]
    done, _ = play(reader(language, follow=True), script)
    assert (done.returncode, done.stdout) == (0, "one two three")


@pytest.mark.parametrize("second", ["one 2 three", "one"])
def test_a_download_that_has_changed_is_not_spliced(play, language, second):
    done, _ = play(reader(language), [reply("one two", breaks=True), reply(second)])
    assert (done.returncode, done.stdout) == (1, "one two")
    assert "no longer begins as it did" in done.stderr


def test_a_download_that_gets_no_further_is_given_up(play, language):
    done, calls = play(reader(language), [reply("one", breaks=True)])
    assert (done.returncode, done.stdout) == (1, "one")
    assert len(calls) > 5
    assert "Unreachable" in done.stderr


@pytest.mark.parametrize(("query", "kind"), [({"tail": 3}, "application/octet-stream"), ({}, "text/event-stream")])
def test_a_stream_whose_beginning_moves_is_not_asked_for_again(play, language, query, kind):
    done, calls = play(reader(language, **query), [reply("one", kind=kind, breaks=True)])
    assert (done.returncode, done.stdout, len(calls)) == (1, "one", 1)
    assert "Unreachable" in done.stderr


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(play, language):
    done, (first, second) = play(reader(language), [refusal(429, Retry_After=1), reply("one")], url="{0},{0}")
    assert done.stdout == "one"
    assert second - first >= 1


@pytest.mark.parametrize("url", ["{0}x", "{0}/ui/sign-in?code=X", "http://analyst:secret@127.0.0.1:1"])
def test_an_address_that_is_not_a_servers_is_refused(play, language, url):
    done, calls = play(reader(language), [reply("one")], url=url)
    assert (done.returncode, calls) == (1, [])
    assert "BobbinError" in done.stderr
    assert "secret" not in done.stderr


def test_a_token_file_in_another_encoding_is_named_as_the_cause(play, language):
    done, _ = play(reader(language), [reply("one")], token="token".encode("utf-16"))
    assert "copy it again" in done.stderr


def test_a_master_pauses_when_told_to_unless_it_has_a_change(play, language, request):
    started = []

    def allocate(call):
        if call.body.get("asks"):  # the start must cut this pause short
            grant = {"event": 1, "id": "c", "askId": call.body["asks"][0]["id"]}
            answer(cursor=1, granted=[grant], completed=[], pauseMs=10**6)(call)
        elif call.body.get("start"):
            started.append(time.monotonic())
            answer(cursor=1, granted=[], completed=[], pauseMs=300)(call)
        elif started and call.body.get("ack"):
            started.append(time.monotonic())
            end = {"id": "c", "askAgain": False, "reason": "SUCCEEDED"}
            answer(cursor=2, granted=[], completed=[end], pauseMs=10**6)(call)
        else:
            answer(cursor=0, granted=[], completed=[])(call)

    program = [*request.getfixturevalue(f"{language}_master"), "a"]
    done, calls = play(program, [answer(containers=[], expiryMs=10**7), allocate])
    assert (done.returncode, done.stdout) == (0, "task 0: SUCCEEDED\n")
    assert started[0] - calls[0] < 30, "the first pause lasted until the next heartbeat"
    assert started[1] - started[0] >= 0.29


def test_a_renewed_token_goes_into_no_file_that_others_can_read(play, language, request, tmp_path):
    (tmp_path / "token.new").touch()
    (tmp_path / "token.new").chmod(0o644)
    last = answer(cursor=0, granted=[], completed=[], token="renewed", shutdown={"reason": "killed"})
    play([*request.getfixturevalue(f"{language}_master"), "a"], [answer(containers=[], expiryMs=10**7), last])
    assert (tmp_path / "token").read_text() == "renewed\n"
    assert (tmp_path / "token").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("leave", ["await reader.cancel()", "stop.abort(); await reader.read().catch(() => {})"])
def test_a_typescript_program_can_leave_a_silent_stream(play, leave):
    def stay_silent(call):
        reply("one", kind="text/event-stream", Content_Length=100)(call)
        call.rfile.read()

    source = f"""
        import {{ Client, data }} from "bobbin-cluster";
        const stop = new AbortController(), options = {{ parseAs: "stream", signal: stop.signal }};
        const reader = (await data(Client.fromEnvironment().api.GET("/v1/events", options))).getReader();
        await reader.read();
        await new Promise((resolve) => setTimeout(resolve));
        gc(); // signals that follow one another do so through weak references
        {leave};
    """
    done, calls = play([*NODE, "--expose-gc", "--eval", source], [stay_silent])
    assert (done.returncode, len(calls)) == (0, 1)
