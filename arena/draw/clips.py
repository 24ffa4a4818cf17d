"""Encoding pictures as PNG and GIF."""

import io
from collections.abc import Iterable

import pygame
from PIL import Image

from arena.draw.picture import pixels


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
