import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.supervisor.secrets.redaction import Redactor
from support.private_keys import FOOTER, HEADER, key_file, key_lines

TOKEN = "ghp_0a1B2c3D4e5F6g7H8i9J0k"
KEY = key_file()


def each_line(form):
    return "".join(form.format(n=n, line=line) for n, line in enumerate(KEY.splitlines(), 1))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://app:hunter2@db:5432/x", "postgres://app:[redacted]@db:5432/x"),
        ("redis://:p@ss#w0rd$@cache/0", "redis://:[redacted]@cache/0"),
        (
            f"origin\thttps://{TOKEN}@github.com/a/b (push)",
            "origin\thttps://[redacted]@github.com/a/b (push)",
        ),
        (f"https://{TOKEN}:@h/", "https://[redacted]:@h/"),
        (f"https://h/a?page=2&access_token={TOKEN}&x=1", "https://h/a?page=2&access_token=[redacted]&x=1"),
        ("jdbc:mysql://h/db?user=a&password=tiger", "jdbc:mysql://h/db?user=a&password=[redacted]"),
    ],
)
def test_credentials_in_a_url_are_redacted(text, expected):
    assert Redactor().text(text) == expected == Redactor().text(expected)


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:${PASSWORD}@db postgres://app:$PASSWORD@db x://a:$(cat f)@h x://a:{{pw}}@h",
        'f"https://{user}:{password}@{host}" "x://%s:%s@%s" x://user:<password>@h x://user:password@h',
        "postgres://postgres:postgres@localhost ssh://git@github.com:22/a http://localhost:5173/@vite/client",
        "http://h:8080?email=a@b.example https://h/?key=name&token=${token}&page_token=abc123def456",
        'url = "https://h/?password=" + password; x://a:***@h',
        f'HEADER = "{HEADER}"\nsome_rather_long_identifier\nFOOTER = "{FOOTER}"\n',
        f'pem = "{HEADER}\\n" + base64_encoded_private_key + "\\n{FOOTER}"\n',
        f"if text.startswith('{HEADER}'):\n    return parse_the_private_key_in_the_text(text)\n",
        f"{HEADER}\n...\n{FOOTER}\n{HEADER}\nYOUR_PRIVATE_KEY_HERE\n{FOOTER}\n",
        KEY.replace("PRIVATE", "PUBLIC") + KEY.replace("PRIVATE KEY", "CERTIFICATE"),
    ],
)
def test_what_is_no_secret_stays(text):
    assert Redactor().text(text) == text


@pytest.mark.parametrize(
    "text",
    [
        KEY,
        KEY.replace("\n", "\r\n"),
        KEY.replace("\n", " "),
        KEY.replace("\n", ""),
        KEY.removesuffix(f"\n{FOOTER}\n"),
        KEY.replace(HEADER, f"{HEADER}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n"),
        json.dumps({"private_key": KEY}),
        each_line("{n:6}\t{line}\n"),
        each_line("+{line}\n"),
        each_line("-{line}\n"),
        each_line("keys/a.pem:{n}:{line}\n"),
        each_line("keys/a.pem-{n}-{line}\n"),
        each_line("web-1  | 12:00:01 {line}\n"),
        each_line('    "{line}\\n" +\n'),
    ],
    ids=itertools.count(),
)
def test_a_private_key_is_redacted_however_it_is_listed(text):
    clean = Redactor().text(text)
    assert not any(line[2:14] in clean for line in key_lines())
    assert HEADER in clean and clean.count("\n") == text.count("\n") and Redactor().text(clean) == clean


def test_what_follows_a_key_that_is_cut_short_stays():
    assert Redactor().text(f"{HEADER}\n{key_lines()[0]}\ndone\n") == f"{HEADER}\n[redacted]\ndone\n"


PIECES = [
    *'ab1:/@?&=-+ \n\r\t\\">K',
    *(
        "://",
        "x://u:",
        "pw9",
        "?token=",
        "&password=",
        "?tok",
        "\\n",
        "-----",
        "BEGIN ",
        "END ",
        "PW=",
        "weak",
    ),
    *(HEADER, f"{HEADER}\n", FOOTER, TOKEN, key_lines()[0], key_lines()[-1], "a1" * 2046, "z" * 8185),
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.data())
def test_any_chunking_gives_what_the_whole_does(text, data):
    redactor = Redactor()
    redactor.add("ab1")
    redactor.add_found("b1:/")
    redactor.add_found("weak", after="PW=")
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=12)))
    for points in (cuts, range(len(text)) if len(text) < 400 else ()):
        stream = redactor.stream()
        chunks = (text[start:end] for start, end in itertools.pairwise([0, *points, len(text)]))
        assert "".join(map(stream.feed, chunks)) + stream.feed("", final=True) == redactor.text(text)


@pytest.mark.parametrize("before", ["", f"{HEADER}\n", KEY, "see https://h/a\n"])
@pytest.mark.parametrize(
    "prompt", [">>> ", "Password:", "Go on?", "(Pdb) ", "db=# ", "In [1]: ", "neo4j://h> "]
)
def test_a_prompt_is_not_held_back(before, prompt):
    assert Redactor().stream().feed(before + prompt).endswith(prompt)


@pytest.mark.parametrize("opening", ["x://u:", "?token=", f"{HEADER}\n"])
def test_an_endless_word_is_not_held_in_memory(opening):
    stream = Redactor().stream()
    stream.feed(opening)
    assert sum(len(stream.feed("é." * 500)) for _ in range(100)) > 90_000
