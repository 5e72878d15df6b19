import pytest

SOURCES = {
    "a.py": "def f():\n    return g(1)\n",
    "script": "#!/usr/bin/env python3\ng(1)\n",
    "a.json": '{"a":\n[1]}',
    "a.toml": "[a]\nb = [1]\n",
    "a.yml": "a: !Ref b\nc: [1]\n",
    "a.sh": "touch ran; ls !(a)\necho $(echo 1)\n",
    "a.js": "const a = <b/>;\ng(1);\n",
    "a.ts": "let a = <number>b;\ng(1);\n",
    "a.tsx": "let a: T = <b/>;\ng(1);\n",
    "a.go": "package a\nfunc f() { g(1) }",
    "a.rs": "fn f() {\n    g(1);\n}\n",
}


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("is_windows", [False, True])
def test_only_the_edit_that_breaks_a_file_says_so(folder, monkeypatch, name, is_windows):
    monkeypatch.chdir(folder.root)
    source = SOURCES[name]
    folder.put(name, "\ufeff" + source.replace("\n", "\r\n") if is_windows else source)
    closer = source[source.index("1") + 1]
    assert "syntax" not in folder.replace(name, "1", "22").summary
    broken = folder.replace(name, f"22{closer}", "33").summary
    assert f"{name} now has a syntax error at line 2: " in broken and "33" in broken
    assert "syntax" not in folder.replace(name, "33", "44").summary
    assert list(folder.files()) == [name] and b"44" in folder.files()[name]


def test_a_file_that_overwhelms_its_parser_is_still_edited(folder):
    folder.put("a.json", "[1]")
    assert folder.replace("a.json", "1", "[" * 100_000).summary == "Edited a.json (+1 -1)."
