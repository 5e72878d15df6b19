import io
import shutil
import struct
import subprocess
import zlib

import pytest
from PIL import Image

from bosun.protocol.events import Notice
from support.model import Turn, calls, refuses, says
from support.pdfs import pdf_of


def picture(size=(8, 8), colour="red", form="PNG", **options):
    Image.new("RGB", size, colour).save(buffer := io.BytesIO(), form, **options)
    return buffer.getvalue()


def reads(*paths):
    return sum((calls("read_file", path=path) for path in paths), Turn())


def test_a_picture_reaches_every_wire_and_only_a_model_that_sees(project, model):
    project.write("a.png", picture())
    project.configure(prices={"test-model": {"input": 1, "output": 1}})  # It spares looking that up.
    project.task(reads("a.png", "README.md"), says("Red."))
    assert [message["role"] for message in model.requests[-1].messages[-3:]] == ["tool", "tool", "user"]
    assert model.results[0] == "image a.png (image/png, 8x8)" and b"iVBOR" not in project.journal.read_bytes()
    for provider, url in (("anthropic", model.root), ("openai", model.url), ("ollama", model.root)):
        flags = ["--provider", provider, "--base-url", url, "--model", "test-model"]
        project.env["BOSUN_VISION"] = "true"
        assert project.task(command="continue", flags=flags).code == 0
        assert [one.getpixel((0, 0)) for one in model.requests[-1].pictures] == [(255, 0, 0)]
        assert provider == "ollama" or "iVBOR" in str(model.results[0])
    del project.env["BOSUN_VISION"]
    model.sees = False
    run = project.bosun("continue", "And @a.png?")
    assert not model.requests[-1].pictures and "text only" in model.results[0] and "not multimodal" in run.err


def test_a_picture_that_is_refused_or_cannot_be_saved_gives_way_to_a_note(project, model, front_end):
    project.write("a.png", picture())
    project.write("b.png", picture(colour="blue"))
    (ui := front_end()).ask()
    (in_the_way := project.journal.parent / "pictures").touch()
    model.script(reads("a.png"))
    assert ui.ask().outcome == "success" and "cannot be saved with the session" in model.results[0]

    in_the_way.unlink()
    busy = refuses(429, "Rate limit on images for a vision model", **{"retry-after": "0"})
    model.script(reads("a.png"), busy, reads("b.png"), refuses(413, "Too large"), says("Well."))
    assert ui.ask().outcome == "success" and "refused 1 picture" in ui.seen(Notice)[-1].message
    assert len(model.requests[-1].pictures) == 1 and "refused it" in model.results[2]


def test_old_pictures_are_dropped_before_a_request_has_too_many(project, model):
    project.write("a.png", picture())
    project.task(*(calls("read_many_files", paths=["a.png"] * 8 + [f"x{n}"]) for n in range(9)))
    counts = [len(request.pictures) for request in model.requests]
    assert max(counts) == 56 and counts[-1] == 38 and "dropped to make room" in model.results[0]


def test_new_pictures_that_do_not_all_fit_give_way_one_by_one(project, model):
    project.configure(context_tokens=16_000)
    project.write("a.jpg", picture((1920, 1080), form="JPEG"))
    run = project.task(reads(*["a.jpg"] * 8))
    assert 0 < len(model.requests[-1].pictures) < 8 and "of the 8 new pictures" in run.out


def test_files_are_made_fit_or_refused_with_the_reason(project, model):
    exif = Image.Exif()
    exif[0x0112] = 6  # It was taken with the camera on its side.
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    files = {
        "wide.jpg": picture((6000, 300), form="JPEG", exif=exif),
        "a.webp": picture(form="WEBP"),
        "cut.png": picture((500, 500))[:200],
        "bomb.png": picture()[:12] + header + struct.pack(">I", zlib.crc32(header)) + picture()[33:],
        "two.pdf": pdf_of("First", "Second", password=""),
        "scan.pdf": pdf_of(""),
        "locked.pdf": pdf_of("x", password="hush"),
        "cut.pdf": pdf_of("x")[:100],
    }
    for name, content in files.items():
        project.write(name, content)
    # In turn, since calls of one reply would each start a worker.
    project.task(*map(reads, files), calls("read_file", path="two.pdf", start_line=4))
    wide, _, cut, bomb, two, scan, locked, broken, part = model.results
    upright, converted = model.requests[-1].pictures
    assert upright.size == (100, 2000) and not upright.getexif() and converted.format == "PNG"
    assert "6000x300, shown at 100x2000" in wide and "damaged" in cut and "pixels" in bomb
    assert two.startswith("1\t--- page 1 of 2 ---\n2\tFirst") and part == "4\tSecond"
    assert "scan" in scan and "password" in locked and "damaged" in broken


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_a_video_is_attached_as_frames_and_a_leading_path_as_a_picture(project, model):
    clip = ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc=duration=3:size=64x48", "-c:v", "mpeg4"]
    subprocess.run([*clip, project / "clip.mp4"], check=True)
    dropped = project.write("a.png", picture())
    project.bosun("run", f"'{dropped}' or @clip.mp4?")
    assert [one.size for one in model.requests[0].pictures] == [(8, 8), *[(64, 48)] * 6]
    assert "video clip.mp4 (64x48, 3.0 s)" in model.requests[0].text
