"""weft-generate beside `transformers` and `tokenizers`."""

import re
import time

import torch
from texts import WRITTEN, random_texts
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel
from transformers.generation import BaseStreamer
from weft_side import Finding, Findings, Weft, download, largest_difference, within

PROMPT = "The lighthouse keeper climbed the stairs, and at the top she found"
PASSAGE = PROMPT + " 3 letters: «Bonjour», 你好 and a note that said 'def f(x): return x + 1'. 🙂"
NEW_TOKENS = 50
SPEED_TARGET = 1.5


def load(name: str) -> tuple[str, Tokenizer, PreTrainedModel]:
    folder = download(name)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    return folder, Tokenizer.from_file(f"{folder}/tokenizer.json"), model


def greedy(model: PreTrainedModel, prompt: Tensor, streamer: BaseStreamer | None = None) -> Tensor:
    tokens = model.generate(
        prompt[None],
        attention_mask=torch.ones_like(prompt[None]),
        max_new_tokens=NEW_TOKENS,
        do_sample=False,
        pad_token_id=0,
        streamer=streamer,
    )
    return tokens[0, len(prompt) :]


def generate(weft: Weft, folder: str) -> tuple[str, str]:
    flags = ["--prompt", PROMPT, "--max-tokens", str(NEW_TOKENS), "--temperature", "0"]
    return weft.run("weft-generate", folder, *flags)


def check_tokens(weft: Weft, name: str) -> Findings:
    folder = download(name)
    tokenizer = Tokenizer.from_file(f"{folder}/tokenizer.json")
    texts = WRITTEN + random_texts(3000)
    encoded = (torch.tensor(list(text.encode()), dtype=torch.uint8) for text in texts)
    ours = weft.probe("tokenize", folder, {str(i): text for i, text in enumerate(encoded)})

    def agrees(i: int) -> bool:
        tokens = tokenizer.encode(texts[i]).ids
        decoded = bytes(ours[f"{i}.decoded"].tolist()).decode(errors="replace")
        expected = tokenizer.decode(tokens, skip_special_tokens=False)
        return ours[str(i)].tolist() == tokens and decoded == expected

    wrong = [text for i, text in enumerate(texts) if not agrees(i)]
    example = f"; one that differs is {min(wrong, key=len)!a}" if wrong else ""
    same = len(texts) - len(wrong)
    yield Finding(f"the same tokens, and back, on {same} of {len(texts)} texts{example}", not wrong)


def check_logits(weft: Weft, name: str) -> Findings:
    folder, tokenizer, model = load(name)
    tokens, prompt = (torch.tensor(tokenizer.encode(text).ids) for text in (PASSAGE, PROMPT))
    inputs = {"tokens": tokens, "prompt": prompt, "count": torch.tensor(NEW_TOKENS)}
    ours = weft.probe("predict", folder, inputs)

    with torch.no_grad():
        logits = model(tokens[None]).logits[0]
    for key, how in ("whole", "in one pass"), ("cached", "one by one through the cache"):
        error = largest_difference(ours[key], logits)
        yield within(f"logits of {len(tokens)} tokens {how}", error, 1e-3)

    expected = greedy(model, prompt).tolist()
    same = sum(a == b for a, b in zip(ours["greedy"].tolist(), expected, strict=False))
    yield Finding(f"{same} of {NEW_TOKENS} greedy tokens are the same", same == NEW_TOKENS)
    printed, _ = generate(weft, folder)
    yield Finding("weft-generate prints them", printed == f"{PROMPT}{tokenizer.decode(expected)}\n")


class Clock(BaseStreamer):
    """Notes when the prompt, and then each new token, is handed over."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def put(self, value: Tensor) -> None:
        self.times.append(time.perf_counter())

    def end(self) -> None:
        pass


def report_speed(weft: Weft, name: str) -> Findings:
    """Tokens a second after the first, in float32: each side's best of three rounds in turn."""
    folder, tokenizer, model = load(name)
    prompt = torch.tensor(tokenizer.encode(PROMPT).ids)
    ours = theirs = 0.0
    for _ in range(3):
        ours = max(ours, float(re.findall(r"([\d.]+) tokens/s", generate(weft, folder)[1])[0]))
        clock = Clock()
        count = len(greedy(model, prompt, clock))
        theirs = max(theirs, (count - 1) / (clock.times[-1] - clock.times[1]))
    yield Finding(
        f"{ours:.1f} tokens/s against {theirs:.1f} for transformers on the CPU: "
        f"{ours / theirs:.2f} times, with --threads {weft.threads}",
        ours >= SPEED_TARGET * theirs,
    )
    if weft.device == "cpu":
        size = sum(parameter.nbytes for parameter in model.parameters())
        limit = weft.bandwidth(size)
        yield Finding(
            f"{size / 1e6:.0f} MB of weights at {size * ours / 1e9:.0f} GB/s: "
            f"{size * ours / limit:.0%} of the measured {limit / 1e9:.0f} GB/s"
        )
