import re

from hypothesis import given, settings
from hypothesis import strategies as st

from bosun.supervisor.git.diff_parts import split_patches
from support.model import calls, says


@settings(max_examples=30)
@given(st.lists(st.lists(st.tuples(st.sampled_from(["+a", "-é", " 港"]), st.integers(1, 400)), max_size=9)))
def test_parts_fit_and_lose_nothing(files):
    patches = ["+++ b/f\n" + "".join(text * count + "\n" for text, count in lines) for lines in files]
    parts = split_patches(patches, 600)
    assert all(len(part.encode()) <= 600 for part in parts)
    assert re.sub(r"\[f goes on.*\n", "", "".join(parts)) == "".join(patches)


def test_a_review_sees_every_line_of_a_diff_that_outgrows_the_window(project, model):
    project.commit()
    project.configure(context_tokens=16_000)
    project.write("big.py", "".join(f"x{n} = {n}\n" for n in range(1, 3001)))
    finding = calls("report_finding", severity="blocking", path="big.py", line=3000, message="Wrong.")
    model.script(*[lambda seen: finding if "+x3000" in seen.messages[-1]["content"] else says("Fine.")] * 30)
    assert project.bosun("review").code == 9
    sent = "".join(request.text for request in model.requests)
    assert set(map(int, re.findall(r"\+x(\d+) =", sent))) >= set(range(1, 3001))
    line, number = re.search(r"at line (\d+) of the new file.\]\\n\+x(\d+)", sent).groups()
    assert line == number
