"""Text that is hard on a tokenizer."""

import random

# ruff: noqa: RUF001
WRITTEN = [
    "",
    " ",
    "Hello, world!",
    "I'm sure they'll say it's fine; WE'RE not. ''s 'tis o'clock don’t",
    "  leading, trailing  and   inner    spaces   ",
    "tabs\tand\r\nline ends\n\n\n \n\x0b\x0c\x1c\x1f\x85 end\n",
    "no\u00a0break\u2003em\u3000wide\u200bzero\u180emongolian \u180e \u2028line\ufeffmark",
    "3.14159 1,000,000 2024-01-31 x86_64 ½ ² Ⅷ ٣٤٥ ४२ 12345678901234567890",
    "naïve café Ångström e\u0301 ﬁ İstanbul straße ſ K",
    "Привет, мир! Γειά σου κόσμε. שלום עולם مرحبا بالعالم",
    "你好，世界。こんにちは、カタカナ。안녕하세요 नमस्ते दुनिया สวัสดีชาวโลก",
    "👍🏽 👩‍👩‍👧‍👦 🇳🇴 ❤️ 𝔘𝔫𝔦𝔠𝔬𝔡𝔢 \U0010ffff \ufffd",
    "def f(x):\n    return {'a': [x ** 2, \"b\\n\"]}  # https://example.org/?q=1&r=%20",
    "<|endoftext|>a<|endoftext|><|endoftext|> b <|endoftext <|im_start|>user\nhi<|im_end|>\n",
    "nul\x00 bell\x07 delete\x7f soft\xadhyphen",
    "a" * 301,
    "=" * 77 + " " * 130 + "x",
]

# Latin to Arabic, Devanagari to Thai, punctuation and symbols, kana, Han, Hangul and emoji.
BLOCKS = [
    (0x00, 0x7F), (0x20, 0x7E), (0x80, 0x6FF), (0x900, 0xE7F), (0x2000, 0x27BF),
    (0x3000, 0x30FF), (0x4E00, 0x9FFF), (0xAC00, 0xD7A3), (0x1F300, 0x1F64F),
]  # fmt: skip


def random_texts(count: int) -> list[str]:
    """Runs of characters from one block, mixed with cuts from the written texts."""
    draw = random.Random(0)

    def piece() -> str:
        if draw.random() < 0.5:
            text = draw.choice(WRITTEN)
            return text[draw.randint(0, len(text)) :][: draw.randint(1, 20)]
        block = draw.choice(BLOCKS)
        return "".join(chr(draw.randint(*block)) for _ in range(draw.randint(1, 6)))

    return ["".join(piece() for _ in range(draw.randint(1, 12))) for _ in range(count)]
