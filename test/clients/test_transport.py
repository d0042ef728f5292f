"""The Python and TypeScript SDKs, against a server that follows a script."""

import pytest
from scripted import NODE, answer, events, reader, refusal, reply

LOG = "/v1/containers/c/log"
ONE = events(b"one", end=True)


@pytest.mark.parametrize(
    "page",
    [
        reply("<html>", 404, kind="text/html"),
        reply("<html>", 200, kind="text/html"),
        reply('{"detail": "who are you?"}', 401, kind="application/problem+json"),
        reply('{"cut": ', kind="application/json"),
    ],
    ids=["error", "login", "problem", "cut"],
)
def test_a_proxys_reply_is_not_taken_for_the_servers(play, language, page):
    done, _ = play(reader(language, "/v1/containers/c/results"), [page, answer(), reply("one")])
    assert (done.returncode, done.stdout) == (0, "one")


def test_a_body_that_is_too_large_for_a_proxy_is_no_refusal(play, language):
    done, calls = play(reader(language, LOG), [reply("<html>", 413, kind="text/html")])
    assert (done.returncode, len(calls)) == (1, 1)
    assert "TooLargeForProxy" in done.stderr


def test_a_server_of_another_cluster_is_passed_over_and_named(play, language):
    stranger = refusal(401, "invalid_token")
    done, _ = play(reader(language, LOG), [stranger, refusal(503), stranger, ONE], url="{0},{0}")
    assert (done.returncode, done.stdout) == (0, "one")
    assert done.stderr.count("another cluster's") == 1


def test_a_token_that_most_servers_reject_is_at_fault(play, language):
    stranger = refusal(401, "invalid_token")
    done, calls = play(reader(language, LOG), [stranger, refusal(503), stranger, ONE], url="{0},{0},{0}")
    assert (done.returncode, len(calls)) == (1, 3)
    assert "Refusal" in done.stderr


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(play, language):
    done, (first, second) = play(reader(language, LOG), [refusal(429, Retry_After=1), ONE], url="{0},{0}")
    assert done.stdout == "one"
    assert second.time - first.time >= 1


@pytest.mark.parametrize("url", ["{0}x", "{0}/ui/sign-in?code=X", "http://analyst:secret@127.0.0.1:1"])
def test_an_address_that_is_not_a_servers_is_refused(play, language, url):
    done, calls = play(reader(language, LOG), [ONE], url=url)
    assert (done.returncode, calls) == (1, [])
    assert "BobbinError" in done.stderr
    assert "secret" not in done.stderr


def test_a_token_file_in_another_encoding_is_named_as_the_cause(play, language):
    done, _ = play(reader(language, LOG), [ONE], token="token".encode("utf-16"))
    assert "copy it again" in done.stderr


@pytest.mark.parametrize("token", [b'"token"', b"'token'"])
def test_quotes_round_a_token_are_named_as_the_cause(play, language, token):
    done, calls = play(reader(language, LOG), [ONE], token=token)
    assert (done.returncode, calls) == (1, [])
    assert "with no quotes" in done.stderr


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
        reply("id: 1\n\n", kind="text/event-stream", Content_Length=100)(call)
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
