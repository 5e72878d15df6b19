"""Image storage. Each of a conversation's images is a file beside the journal, named by its hash."""

import base64
import hashlib
from pathlib import Path

from msgspec.structs import replace

from ...protocol.images import EncodedImage, StoredImage
from ...protocol.system.atomic import replace_file
from ..errors import ToolError

FOLDER_NAME = "pictures"


def save_image(session_folder: Path, encoded: EncodedImage) -> StoredImage:
    digest = hashlib.sha256(encoded.data).hexdigest()
    try:
        (folder := session_folder / FOLDER_NAME).mkdir(exist_ok=True)
        replace_file(folder / digest, encoded.data, syncs=False)
    except OSError as error:
        raise ToolError(f"The picture cannot be saved with the session: {error.strerror}.") from None
    return StoredImage(digest, encoded.media_type, encoded.width, encoded.height, len(encoded.data))


def load_image(session_folder: Path, image: StoredImage) -> StoredImage | str:
    """Or why it cannot be."""
    try:
        data = (session_folder / FOLDER_NAME / Path(image.digest).name).read_bytes()
    except OSError:
        data = b""
    if len(data) != image.size:
        return "The picture is no longer stored."
    return replace(image, base64=base64.b64encode(data).decode())
