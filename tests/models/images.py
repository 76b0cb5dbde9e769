"""weft-classify beside timm, from the image's file to its logits."""

import random
import tempfile

import timm
import torch
from PIL import Image, ImageDraw, ImageFilter
from weft_side import Finding, Findings, Weft, download, largest_difference, within

# Wide, tall, smaller than the network's input, and already its size.
FILES = [
    ("wide.jpg", "RGB", (640, 427)),
    ("tall.png", "RGBA", (333, 501)),
    ("small.jpg", "L", (97, 120)),
    ("square.png", "P", (224, 224)),
]


def paint(size: tuple[int, int], draw: random.Random) -> Image.Image:
    """Soft discs under sharp lines, so that every part of the resizing filter matters."""

    def place() -> tuple[int, int]:
        return draw.randrange(size[0]), draw.randrange(size[1])

    def colour() -> tuple[int, ...]:
        return tuple(draw.randbytes(3))

    image = Image.new("RGB", size, colour())
    for _ in range(30):
        ImageDraw.Draw(image).circle(place(), draw.uniform(0.05, 0.3) * min(size), fill=colour())
    image = image.filter(ImageFilter.GaussianBlur(3))
    for _ in range(15):
        ImageDraw.Draw(image).line([place(), place()], fill=colour(), width=draw.randint(1, 4))
    return image


def check_logits(weft: Weft, name: str) -> Findings:
    folder = download(name)
    model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    draw = random.Random(0)
    with tempfile.TemporaryDirectory() as images, torch.no_grad():
        paths = [f"{images}/{file}" for file, _, _ in FILES]
        for path, (_, mode, size) in zip(paths, FILES, strict=True):
            paint(size, draw).convert(mode).save(path)
        logits = model(torch.stack([transform(Image.open(path).convert("RGB")) for path in paths]))
        ours = weft.probe("classify", folder, {path: torch.empty(0) for path in paths})
        printed, _ = weft.run("weft-classify", folder, *paths)

    error = largest_difference(torch.stack([ours[path] for path in paths]), logits)
    yield within(f"logits of {len(paths)} image files", error, 1e-3)
    classes = [int(line.split()[1]) for line in printed.splitlines() if line not in paths]
    expected = logits.topk(5).indices.flatten().tolist()
    yield Finding("weft-classify prints the same top five", classes == expected)
