import os

from bosun.protocol.jobs import Suggest
from bosun.workers.files.dispatch import handle


def suggested(root, query, of_symbols=False):
    job = Suggest((os.fsencode(root),), query, of_symbols, (".env",), workspace=os.fsencode(root))
    while not (found := handle(job)).is_final:
        pass
    return [f"{item.text} {item.detail}".strip() for item in found.items]


def test_names_that_begin_with_the_query_come_first(tmp_path):
    for name in ("a/b/Cache.py", "cache/x.py", "my_cache.py", "built/cache.py", "İ/cache.md", ".env"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / ".ignore").write_text("built/")
    assert suggested(tmp_path, "cache") == [
        "cache/",
        "İ/cache.md",
        "a/b/Cache.py",
        "my_cache.py",
        "cache/x.py",
    ]
    assert suggested(tmp_path, "mycp") == ["my_cache.py"] and suggested(tmp_path, "env") == []


def test_definitions_in_several_languages(tmp_path):
    (tmp_path / "a.py").write_bytes(b"\xef\xbb\xbfclass Do1:\r\n    async def do2(self): ...")
    (tmp_path / "b.ts").write_text("export const do3 = async (a) => 1\nconst do_not = 2\n")
    (tmp_path / "c.go").write_text("func (s *S) Do4() {}\n")
    (tmp_path / "d.rs").write_text("\npub(crate) fn do5() {}\n")
    expected = ["Do1 a.py:1", "do2 a.py:2", "do3 b.ts:1", "Do4 c.go:1", "do5 d.rs:2"]
    assert suggested(tmp_path, "do", of_symbols=True) == expected


def test_a_name_is_completed_as_it_looks(tmp_path):
    (tmp_path / "cafe\u0301\u202f9.png").touch()
    assert suggested(tmp_path, "caf\xe9 9") == ["cafe\u0301\u202f9.png"]
