"""Writes from_pillow.safetensors: small image files, and what Pillow makes of them.

Needs Pillow, NumPy and safetensors, which the parity suite's environment has.
"""

import io
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from safetensors.numpy import save_file

RANDOM = np.random.default_rng(0)
HEIGHT, WIDTH = 9, 11
SIZES = [(4, 5), (1, 1), (20, 31), (9, 3), (13, 11), (2, 17)]


def noise(mode: str) -> Image.Image:
    return Image.frombytes(mode, (WIDTH, HEIGHT), RANDOM.bytes(HEIGHT * WIDTH * 4))


def encoded(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def deep_png(color_type: int, channels: int, interlaced: bool) -> bytes:
    """16 bits a channel. Pillow reads that and interlacing, but cannot write them."""
    pixels = RANDOM.integers(0, 65536, (HEIGHT, WIDTH, channels)).astype(">u2")
    adam7 = zip(
        (0, 0, 4, 0, 2, 0, 1),
        (8, 8, 8, 4, 4, 2, 2),
        (0, 4, 0, 2, 0, 1, 0),
        (8, 8, 4, 4, 2, 2, 1),
        strict=True,
    )
    passes = [pixels[top::down, left::across] for top, down, left, across in adam7]
    rows = [b"\0" + row.tobytes() for part in (passes if interlaced else [pixels]) for row in part]
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", WIDTH, HEIGHT, 16, color_type, 0, 0, interlaced),
        b"IDAT" + zlib.compress(b"".join(rows)),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def image_files() -> dict[str, bytes]:
    files = {f"{mode}.png": encoded(noise(mode), "PNG") for mode in ("1", "L", "LA", "RGB", "RGBA")}
    files |= {f"{mode}.jpg": encoded(noise(mode), "JPEG") for mode in ("L", "RGB", "CMYK")}
    palette = noise("RGB").quantize(16)
    turned = Image.Exif()
    turned[0x0112] = 6
    return files | {
        "palette.png": encoded(palette, "PNG"),
        "palette_alpha.png": encoded(palette, "PNG", transparency=RANDOM.bytes(16)),
        "keyed.png": encoded(
            palette.convert("RGB"), "PNG", transparency=tuple(palette.getpalette()[:3])
        ),
        "deep_gray.png": deep_png(0, 1, interlaced=False),
        "deep_interlaced.png": deep_png(6, 4, interlaced=True),
        "progressive.jpg": encoded(noise("RGB"), "JPEG", progressive=True),
        "full_chroma.jpg": encoded(noise("RGB"), "JPEG", subsampling=0, restart_marker_blocks=1),
        "turned.jpg": encoded(noise("RGB"), "JPEG", exif=turned),
    }


def planes(image: Image.Image) -> np.ndarray:
    return np.ascontiguousarray(np.atleast_3d(np.asarray(image)).transpose(2, 0, 1))


def main() -> None:
    tensors = {}
    for name, file in image_files().items():
        image = Image.open(io.BytesIO(file))
        if image.mode == "I;16":
            # Pillow keeps the high byte of every other 16-bit form, but would clip this one.
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        tensors[f"file/{name}"] = np.frombuffer(file, np.uint8)
        tensors[f"rgba/{name}"] = planes(image.convert("RGBA"))
        tensors[f"gray/{name}"] = planes(image.convert("RGBA").convert("L"))

    image = noise("RGB")
    tensors["original"] = planes(image)
    for method in Image.Resampling.BILINEAR, Image.Resampling.BICUBIC:
        for height, width in SIZES:
            name = f"{method.name.lower()}/{height}x{width}"
            tensors[f"bytes/{name}"] = planes(image.resize((width, height), method))
            red = image.getchannel("R").convert("F")
            tensors[f"floats/{name}"] = np.asarray(red.resize((width, height), method))
    save_file(tensors, Path(__file__).with_name("from_pillow.safetensors"))


if __name__ == "__main__":
    main()
