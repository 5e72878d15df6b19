"""Extracting a few frames from a video, with ffmpeg."""

import io
import json
import re
import shutil
import subprocess
from pathlib import Path

from ...protocol.images import EncodedImage
from ..runtime import JobError, time_limit
from .images import MAX_PIXELS, read_image

_FRAMES = 6
_LIMIT_S = 30
# A playlist that is dressed up as a video could name other files, or addresses.
_INPUT = ("-v", "error", "-format_whitelist", "mov,matroska,avi", "-protocol_whitelist", "file")
_SCALE = "scale='min(1024,iw)':'min(1024,ih)':force_original_aspect_ratio=decrease"


def read_video(path: Path, name: str) -> tuple[str, tuple[EncodedImage, ...]]:
    if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
        raise JobError(f"Reading {name} needs ffmpeg: `sudo apt install ffmpeg`, or `brew install ffmpeg`.")
    source = (*_INPUT, "-max_pixels", str(MAX_PIXELS), "-i", f"file:{path}")
    with time_limit(_LIMIT_S, f"Reading {name} took more than {_LIMIT_S} s. Use a shorter clip."):
        facts = json.loads(
            _output("ffprobe", *source, "-show_streams", "-show_format", "-of", "json") or "{}"
        )
        stream = next((one for one in facts.get("streams", ()) if one.get("codec_type") == "video"), {})
        seconds = float(facts.get("format", {}).get("duration", 0)) or _last_moment(source)
        moments = dict.fromkeys(seconds * number / _FRAMES for number in range(_FRAMES * bool(stream)))
        still = ("-frames:v", "1", "-vf", _SCALE, "-q:v", "3", "-f", "mjpeg", "-")
        frames = {
            at: data for at in moments if (data := _output("ffmpeg", "-ss", f"{at:.3f}", *source, *still))
        }
    if not frames:
        raise JobError(f"{name} has no frame that ffmpeg can read. It may be sound alone, or damaged.")
    times = ", ".join(f"{at:.1f}" for at in frames)
    text = (
        f"video {name} ({stream.get('width')}x{stream.get('height')}, {seconds:.1f} s), frames at {times} s"
    )
    return text, tuple(read_image(io.BytesIO(data), name)[1] for data in frames.values())


def _last_moment(source: tuple[str, ...]) -> float:
    """A browser's recording does not state its length."""
    times = _output(
        "ffprobe", *source, "-select_streams", "v:0", "-show_entries", "packet=pts_time", "-of", "csv"
    )
    return max(map(float, re.findall(rb"\d+\.\d+", times)), default=0)


def _output(*argv: str) -> bytes:
    return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
