"""Holds the examples against transformers, timm and PyTorch, on published weights."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial

import images
import language
import torch
import training
import transformers
from weft_side import Findings, Weft

LANGUAGE_MODELS = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
IMAGE_MODELS = {"resnet18": "timm/resnet18.a1_in1k", "resnet50": "timm/resnet50.a1_in1k"}

Check = Callable[[Weft], Findings]


def on_each(kind: str, check: Callable[..., Findings], models: dict[str, str]) -> dict[str, Check]:
    return {f"{kind}/{short}": partial(check, name=name) for short, name in models.items()}


CHECKS: dict[str, Check] = {
    **on_each("tokens", language.check_tokens, LANGUAGE_MODELS),
    **on_each("logits", language.check_logits, LANGUAGE_MODELS),
    **on_each("logits", images.check_logits, IMAGE_MODELS),
    "train/gpt": training.check_gpt,
    "train/resnet18": training.check_resnet18,
    **on_each("speed", language.report_speed, LANGUAGE_MODELS),
}


def passes(name: str, weft: Weft) -> bool:
    """A check that cannot run is a miss, and does not hide the others."""
    torch.manual_seed(0)
    passed = True
    try:
        for finding in CHECKS[name](weft):
            verdict = {True: "ok", False: "MISS", None: ""}[finding.passed]
            print(f"{name:17}{verdict:6}{finding.text}", flush=True)
            passed = passed and finding.passed is not False
    except (OSError, RuntimeError) as error:
        print(f"{name:17}{'MISS':6}{error}", flush=True)
        return False
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./run models", description=__doc__, epilog=f"The checks: {', '.join(CHECKS)}."
    )
    parser.add_argument("prefixes", nargs="*", help="only checks whose names start with these")
    parser.add_argument("--device", default="cpu", help="where Weft runs: cpu, cuda or cuda:N")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    for prefix in args.prefixes:
        if not any(name.startswith(prefix) for name in CHECKS):
            parser.error(f"no check starts with '{prefix}'; --help names them")

    torch.set_num_threads(args.threads)
    transformers.logging.disable_progress_bar()
    weft = Weft(args.device, args.threads)
    chosen = [name for name in CHECKS if name.startswith(tuple(args.prefixes or [""]))]
    missed = [name for name in chosen if not passes(name, weft)]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else None)


if __name__ == "__main__":
    main()
