import shutil
import subprocess
import sys
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.supervisor.shell_analysis.arguments import any_unknown
from bosun.supervisor.shell_analysis.expansion import Expander
from bosun.supervisor.shell_analysis.limits import Budget
from bosun.supervisor.shell_analysis.state import State
from bosun.supervisor.shell_analysis.syntax import parse

PARTS = {
    "": [],
    "# nothing": [],
    "a; b && c || d | e |& f & g": ["a", "b", "c", "d", "e", "f", "g"],
    "a &&\n  b |\n  c\n\nd;\n": ["a", "b", "c", "d"],
    "a | b | c\nd > f": ["a", "b", "c", "d", "> f"],
    "(a; { b; }) 2>&1 >>log": [">> log", "a", "b"],
    "a >/dev/null 2>/dev/stderr 2>&1 >&2 <in": ["a"],
    "a &>f >|g >&h 2>'i j'": ["a", "&> f", ">| g", ">& h", "2> 'i j'"],
    "git >f push origin": ["git push origin", "> f"],
    ">f": ["> f"],
    "gi\\\nt \\\n push": ["git push"],
    "a\n\\b c": ["a", "b c"],
    "a#b c # d; e": ["a#b c"],
    "a\rb\x0bc": ["a\rb\x0bc"],
    '"git" \'status\' "a b"': ['git status "a b"'],
    "'git status'": ["'git status'"],
    "'A=1' b": ["'A=1' b"],
    "A=1 nice b": ["A=1 nice b"],
    "a $(b $(c)) <(d) >(e)": ["c", "b $(c)", "d", "e", "a $(b $(c)) <(d) >(e)"],
    "a `b` `c \\`d\\``": ["b", "d", "c `d`", "a `b` `c \\`d\\``"],
    "a ${x:-`b`} \"${x:-'$(c)'}\"": ["b", "c", "a ${x:-`b`} \"${x:-'$(c)'}\""],
    "a '$(b)' \"\\$(c)\"": ["a '$(b)' \"\\$(c)\""],
    "a $((1 + $(b))) $((c) | d)": ["b", "c", "d", "a $((1 + $(b))) $((c) | d)"],
    "a <<E\n`b`\n  $(c)\nE\nd": ["b", "c", "a", "d"],
    "a <<'E'\n$(b)\n E\nEx\nE\nc": ["a", "c"],
    "a <<E\nE\\\n\nb": ["a", "b"],
    "a <<-E\n\tb\n\tE\nc": ["a", "c"],
    "a <<E 2>&1 | b; c &\nx\nE": ["a", "b", "c"],
    "a <<A <<B\nx\nA\ny\nB\nb": ["a", "b"],
    "x=$(a <<E\n)'\nE\n)": ["a", "x=$(a <<E\n)'\nE\n)"],
    "x=$(a <<E\ny\nE); b": ["a", "x=$(a <<E\ny\nE)", "b"],
    "if a; then b\nelif c\nthen d; else e; fi": ["a", "b", "c", "d", "e"],
    "if [[ -f a ]] then (b) fi": ["[[ -f a ]]", "b"],
    "while a; do b; done < f; until c\ndo d\ndone": ["a", "b", "< f", "c", "d"],
    "for x in do done\ndo a; done": ["for x in do done", "a"],
    "for x do a; done": ["for x", "a"],
    "for ((i = 0; i < 2; i++)) do a; done": ["for ((i = 0; i < 2; i++))", "a"],
    "case a in\n(b|c) d;;\nif) e ;&\n*)\nf\n;;\nesac": ["case a", "d", "e", "f"],
    "a $(case b in c) d;; esac)": ["case b", "d", "a $(case b in c) d;; esac)"],
    "f() { a; }; function g\n{ b; }; function h() (c)": ["f()", "a", "g()", "b", "h()", "c"],
    "x=(a # it's\n $(b)); ((x[0]++))": ["b", "x=(a # it's\n $(b))", "((x[0]++))"],
    "[[ a < b && ! ( c =~ ^d ) ]] || e": ["[[ a < b && ! ( c =~ ^d ) ]]", "e"],
    "! a | b; ! { c; }; ! (d)": ["a", "b", "c", "d"],
    "time { a; }; time (b); time c": ["a", "b", "time c"],
    "echo if } done ] ]": ["echo if } done ] ]"],
    "{a,b} c": ["{a,b} c"],
    "rm !(a|b)": ["rm !(a|b)"],
}


@pytest.mark.parametrize(("command", "texts"), PARTS.items())
def test_every_command_and_written_file_is_a_part(bench, command, texts):
    script = bench.inspect(command)
    assert not script.unparsed
    assert sorted(part.text for part in script.parts) == sorted(texts)


BROKEN = [
    *["a '", 'a "', "a `", "a $(", "a ${", "a )", "a &&", "a >", "if a", "fi", "a; }", "[[ a", "(a) b"],
    *["a\0", "a\ud800", "a $\\\n(b)", "a <<$x\nb", "sh -c 'a )'"],
]


@pytest.mark.parametrize("command", BROKEN)
def test_what_is_not_bash_is_unparsed(bench, command):
    script = bench.inspect(command)
    assert script.unparsed and not script.only_reads and not script.is_resolved


def test_the_commands_before_a_fault_are_still_parts(bench):
    assert bench.inspect("git push; echo '").parts[0].text == "git push"


EXCESSES = {
    "size": "a " * 500_000,
    "words": "cat " + "a " * 60_000,
    "subshells": "( " * 10_000 + "a" + " )" * 10_000,
    "closers": ")" * 50_000,
    "substitutions": "$(" * 10_000 + ")" * 10_000,
    "arithmetic": "$((" * 19 + "a" + ") )" * 19,
    "arrays": "a=(" * 20_000,
    "wrappers": "nice " * 10_000 + "ls",
    "evals": "eval " * 10_000 + "ls",
    "pipes": "a|" * 20_000 + "a",
    "braces": "cat " + "{a,b}" * 100,
    "range": "cat {1..999999999999}",
    "doubling": "x=aaaaaaaa;" + "x=$x$x;" * 100 + "cat $x",
    "loops": "for x in 1 2 3 4 5 6 7 8 9; do " * 15 + "rm $x" + "; done" * 15,
    "recursion": "f() { eval f; f; }; g() { f; f; }; g",
    "pattern": "cat /*/*/*/*/*/*/*",
    "sed": "sed 's/" + "[a" * 400 + "'",
}


@pytest.mark.parametrize("name", EXCESSES)
def test_excess_is_given_up_on_quickly(bench, name):
    began = time.process_time()
    assert not bench.inspect(EXCESSES[name]).only_reads
    assert time.process_time() - began < 3


def test_long_ordinary_scripts_are_followed(bench):
    assert bench.inspect(" && ".join(["ls"] * 1000)).only_reads
    assert bench.inspect("cat <<'EOF'\n" + "it's $(a line)\n" * 20_000 + "EOF").only_reads


FRAGMENTS = [
    *" \n;&|()<>{}[]'\"`$\\#!=*?~,-/",
    *[
        "$(",
        "${",
        "((",
        "<<E",
        "\nE\n",
        "[[ ",
        " ]]",
        "if ",
        "then ",
        "fi",
        "for x in ",
        "do ",
        "done",
        "case x in ",
    ],
    *[
        ";;",
        "esac",
        "function ",
        "git ",
        "sh -c ",
        "cd ",
        "env ",
        "find ",
        "sed ",
        "rm ",
        "cp ",
        "read ",
        "x",
        "time ",
    ],
]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_no_text_raises(bench, command):
    assert bench.inspect(command).command == command


ATOMS = [
    *"ab.,{}=~*?/#é\r",
    *[
        "''",
        '""',
        "' '",
        '"a b"',
        "\\ ",
        "\\\\",
        "\\'",
        "\\\n",
        "'\"'",
        '"\\"\\a"',
        "'{'",
        '"*"',
        "\\,",
        "[ab]",
    ],
    *[
        "$'\\x41\\n'",
        "$'\\''",
        "{1..3}",
        "{a,b}",
        "{,}",
        "${x}",
        '"$x"',
        "${e}",
        '"$e"',
        "${HOME}",
        ".py",
        "sub/",
    ],
]
WORDS = (
    st.lists(st.sampled_from(ATOMS), min_size=1, max_size=6).map("".join).filter(lambda w: w[0] not in "#/")
)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(WORDS, min_size=15, max_size=15))
def test_words_expand_as_in_bash(bench, words):
    state = State(str(bench.work), frozenset({("x", " a *.py"), ("e", "")}))
    lines, expected = [], []
    for word in words:
        line = f"printf '%s\\0' start {word}"
        command, _ = parse(line, Budget())
        arguments = Expander(state, bench.env, Budget()).arguments(command.words[2:])
        if not any_unknown(arguments):
            lines.append(line)
            expected += arguments
    code = "shopt -s globskipdots 2>/dev/null; x=' a *.py' e=\n" + " ;\n".join(lines)
    printed = subprocess.run(
        [shutil.which("bash"), "-c", code], cwd=bench.work, env=bench.env, capture_output=True
    )
    assert printed.stdout.decode().split("\0")[:-1] == expected


def test_the_record_and_the_families_load_no_parser():
    imports = "import sys, bosun.supervisor.shell_analysis.script, bosun.supervisor.shell_analysis.families"
    subprocess.run([sys.executable, "-c", f"{imports}; assert 'tree_sitter' not in sys.modules"], check=True)
