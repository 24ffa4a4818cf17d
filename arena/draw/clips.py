"""Encoding pictures as PNG, GIF and MP4."""

import io
from collections.abc import Iterable

import pygame
from PIL import Image

from arena.draw.picture import pixels
from arena.errors import InputError


def png(picture: pygame.Surface) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels(picture)).save(file, "PNG")
    return file.getvalue()


def gif(pictures: Iterable[pygame.Surface], milliseconds: list[int]) -> bytes:
    """A looping clip that shows each picture for its own time."""
    frames = (Image.fromarray(pixels(picture)) for picture in pictures)
    file = io.BytesIO()
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=milliseconds, loop=0)
    return file.getvalue()


def mp4(pictures: Iterable[pygame.Surface], size: tuple[int, int], fps: int) -> bytes:
    """H.264 that browsers and phones play. The pictures' sides must be even."""
    try:
        import av
    except ImportError:
        raise InputError(
            'MP4 needs the `video` extra: pip install ".[video]". A .gif needs nothing.'
        ) from None
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as video:
        stream = video.add_stream("h264", fps, {"crf": "20", "preset": "veryfast"})
        stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
        for picture in pictures:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(pixels(picture), format="rgb24")))
        video.mux(stream.encode())
    return file.getvalue()
