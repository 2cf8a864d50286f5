"""Receives an uploaded image, and enforces the size limit."""

import re
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

MAX_UPLOAD_MB = 64
MAX_UPLOAD_MEGAPIXELS = 120


@asynccontextmanager
async def receive_upload(request: Request, file_name: str) -> AsyncIterator[Path]:
    """Yield a temporary file with the body of `request`, so that queued uploads use no memory."""
    _check_size(int(request.headers.get("content-length", 0)))
    # Only the suffix distinguishes a camera's raw file from a TIFF of its thumbnail.
    suffix = re.search(r"\.[A-Za-z0-9]{1,5}\Z", file_name)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "upload" + (suffix[0] if suffix else ""))
        try:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    _check_size(file.tell() + len(chunk))
                    file.write(chunk)
        except ClientDisconnect as error:
            raise HTTPException(400, "the upload was interrupted") from error
        except OSError as error:
            raise HTTPException(507, f"the upload cannot be stored: {error.strerror}") from error
        yield path


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_UPLOAD_MB * 2**20:
        raise HTTPException(413, f"over the limit of {MAX_UPLOAD_MB} MB for one picture")
