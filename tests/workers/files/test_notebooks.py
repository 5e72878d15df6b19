import base64
import io
import json

import pytest
from PIL import Image

from bosun.workers.runtime import JobError


def notebook():
    from nbformat import v4, writes  # It is slow to import.

    Image.new("RGB", (3, 2)).save(png := io.BytesIO(), "PNG")
    outputs = [
        v4.new_output("stream", text="".join(f"row {n}\n" for n in range(5000))),
        v4.new_output("display_data", {"image/png": base64.b64encode(png.getvalue()).decode()}),
        v4.new_output("error", ename="E", evalue="", traceback=["\x1b[31mKeyError\x1b[0m: tide"]),
    ]
    cells = [
        v4.new_markdown_cell("# Café"),
        v4.new_code_cell('code = "name"\nplot(code)', outputs=outputs),
        v4.new_code_cell('print("name")'),
    ]
    return writes(v4.new_notebook(cells=cells, metadata={"name": "tides"})) + "\n"


def test_it_is_read_as_cells_with_short_outputs_and_pictures(folder):
    folder.put("n.ipynb", notebook())
    read = folder.read("n.ipynb")
    assert read.text.startswith(
        '1\t--- cell 1: markdown ---\n2\t# Café\n3\t--- cell 2: code ---\n4\tcode = "name"'
    )
    assert "> row 0\n" in read.text and "row 2500" not in read.text and "left out" in read.text
    assert '> [a picture]\n> KeyError: tide\n6\t--- cell 3: code ---\n7\tprint("name")' in read.text
    assert [(one.width, one.height) for one in read.pictures] == [(3, 2)]
    assert not folder.read("n.ipynb", start_line=6).pictures
    assert "start_line=5" in folder.read("n.ipynb", max_bytes=650).text
    assert '"cell_type"' in folder.read("n.ipynb", encoding="utf-8").text
    with pytest.raises(JobError, match='encoding="utf-8"'):
        folder.overwrite("n.ipynb", "{}")


@pytest.mark.parametrize(
    "laid_out",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text), indent=2),
        lambda text: json.dumps(json.loads(text)),
    ],
)
def test_an_edit_changes_nothing_but_its_text(folder, laid_out):
    before = notebook()
    path = folder.put("n.ipynb", laid_out(before))
    assert "old code" in folder.replace("n.ipynb", 'code = "name"\nplot', 'code = "é"\nplot').summary
    folder.replace("n.ipynb", "code", "tide", everywhere=True)
    folder.replace("n.ipynb", '"tides"', '"winds"')
    after = (
        before.replace('code = \\"name', 'tide = \\"é').replace("(code)", "(tide)").replace("tides", "winds")
    )
    assert path.read_bytes() == laid_out(after).encode()


def test_cells_are_added_removed_and_retyped_by_their_headings(folder):
    import nbformat

    path = folder.put("n.ipynb", notebook())
    folder.replace("n.ipynb", "plot(code)", "plot(code)\n--- new cell: code ---\na\nb")
    folder.replace("n.ipynb", "--- cell 1: markdown ---\n# Café\n", "")
    folder.replace("n.ipynb", "--- cell 3: code ---", "--- cell 3: raw ---")
    nbformat.validate(result := nbformat.read(path, 4))
    assert [(cell.cell_type, cell.source, len(cell.get("outputs", ()))) for cell in result.cells] == [
        ("code", 'code = "name"\nplot(code)', 3),
        ("code", "a\nb", 0),
        ("raw", 'print("name")', 0),
    ]
    assert path.read_text() == nbformat.writes(result) + "\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"name"', "x", "more than once, at lines 4, 7"),
        ("plot(cod3)", "x", r"(?s)not found.*plot\(code\)"),
        ("--- cell 1: markdown ---\n", "", "needs a heading"),
        ("cell 3", "cell 2", "needs a heading"),
        ("# Café", "--- new cell: python ---", "needs a heading"),
    ],
)
def test_a_doubtful_edit_is_refused(folder, old, new, message):
    path = folder.put("n.ipynb", before := notebook())
    with pytest.raises(JobError, match=message):
        folder.replace("n.ipynb", old, new)
    assert path.read_text() == before
