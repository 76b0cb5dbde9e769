"""Remakes tiny/: an image, two random models, and what the Python libraries make of those.

Run it with the Python of `./run models`.
"""

import json
import shutil
from pathlib import Path

import torch
from PIL import Image
from safetensors.torch import save_file
from texts import WRITTEN
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import pre_tokenizers as splitters
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig, PretrainedConfig

TINY = Path(__file__).resolve().parent / "tiny"
PROMPT = "Hello, wörld"
TEXTS = [*WRITTEN, "<a><ab>b> <a<ab", "zebra zebras"]
SIZES = {"vocab_size": 400, "bos_token_id": 0, "eos_token_id": 0}


def train_tokenizer(splitter: splitters.PreTokenizer, ignore_merges: bool = False) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(ignore_merges=ignore_merges))
    tokenizer.pre_tokenizer = splitter
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=380,
        special_tokens=["<|endoftext|>"],
        initial_alphabet=splitters.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(WRITTEN, trainer)
    # A token that no merge leads to, which only `ignore_merges` can reach.
    file = json.loads(tokenizer.to_str())
    file["model"]["vocab"]["zebra"] = tokenizer.get_vocab_size()
    tokenizer = Tokenizer.from_str(json.dumps(file))
    # These overlap, so the order of the search shows.
    tokenizer.add_tokens([AddedToken("<a", normalized=True), AddedToken("<a>", normalized=True)])
    tokenizer.add_tokens([AddedToken("ab>", normalized=False)])
    return tokenizer


def gpt2_tokenizer() -> dict:
    """With merges in the older notation."""
    file = json.loads(train_tokenizer(splitters.ByteLevel(add_prefix_space=True)).to_str())
    file["model"]["merges"] = [" ".join(pair) for pair in file["model"]["merges"]]
    return file


def llama_tokenizer() -> dict:
    words = Regex(r"(?i:'s|'re)|[^\r\n\p{L}\p{N}]?\p{L}+|\s*[\r\n]+|\s+(?!\S)")
    steps = [
        splitters.Split(words, "isolated"),
        splitters.Digits(individual_digits=True),
        splitters.ByteLevel(add_prefix_space=False, use_regex=False),
    ]
    tokenizer = train_tokenizer(splitters.Sequence(steps), ignore_merges=True)
    start = processors.TemplateProcessing("<|endoftext|> $A", special_tokens=[("<|endoftext|>", 0)])
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), start])
    return json.loads(tokenizer.to_str())


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n")


def make(
    folder: Path, config: PretrainedConfig, file: dict, dtype: torch.dtype, shard: str
) -> None:
    model = AutoModelForCausalLM.from_config(config)
    for parameter in model.parameters():
        parameter.detach().add_(0.3 * torch.randn_like(parameter))
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    write_json(folder / "tokenizer.json", file)

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = torch.tensor([tokenizer.encode(PROMPT).ids])
    tokens = model.generate(
        prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=12, do_sample=False
    )
    logits = model(tokens).logits.detach()
    save_file({"tokens": tokens, "logits": logits[0, -6:].clone()}, folder / "expected.safetensors")
    greedy = tokens[0, prompt.numel() :].tolist()
    expected = {
        "prompt": PROMPT,
        "greedy": greedy,
        "continuation": tokenizer.decode(greedy, skip_special_tokens=False),
        "texts": {text: tokenizer.encode(text).ids for text in TEXTS},
    }
    write_json(folder / "expected.json", expected)


def main() -> None:
    torch.manual_seed(0)
    shutil.rmtree(TINY, ignore_errors=True)
    gpt2 = GPT2Config(n_positions=32, n_embd=12, n_layer=2, n_head=3, n_inner=20, **SIZES)
    make(TINY / "gpt2", gpt2, gpt2_tokenizer(), torch.float32, "1GB")

    rope = {
        "rope_type": "llama3",
        "rope_theta": 100.0,
        "factor": 4.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 40,
    }
    llama = LlamaConfig(
        hidden_size=12,
        intermediate_size=20,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=8,
        max_position_embeddings=64,
        rope_parameters=rope,
        attention_bias=True,
        mlp_bias=True,
        **SIZES,
    )
    make(TINY / "llama", llama, llama_tokenizer(), torch.bfloat16, "20KB")
    Image.new("RGB", (9, 5), "teal").save(TINY / "image.png")


if __name__ == "__main__":
    main()
