"""Gathers build/release into build/gpu-bundle: a folder that runs wherever it is copied to."""

import gzip
import re
import shutil
import struct
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"
BUNDLE = ROOT / "build/gpu-bundle"
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
PROGRAMS = ("weft-tests", "weft-demo", "weft-bench", "weft-sweep")
TRAINING_IMAGES = 20_000
MOST_BYTES = 60_000_000

# These have to match the machine's own loader, and NVIDIA's libraries share them.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s))\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def add_binary(source: Path, target: Path) -> None:
    """Copies it stripped, with the libraries that it needs, which it then finds in lib/."""
    target.parent.mkdir(exist_ok=True)
    output_of("strip", "-o", target, source)
    target.chmod(0o755)
    output_of("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", target)
    for name, path in re.findall(r"(\S+) => (/.*) \(0x", output_of("ldd", source)):
        library = BUNDLE / "lib" / name
        if not SYSTEM_LIBRARY.match(name) and not library.exists():
            add_binary(Path(path), library)


def add_sources() -> None:
    """What the tests read: their own data, and the headers whose ops must all have rows."""
    code = shutil.ignore_patterns("*.cpp", "*.h", "*.py", "*cmake*", "CMakeLists.txt", "python")
    shutil.copytree(ROOT / "tests", BUNDLE / "source/tests", ignore=code)
    shutil.copytree(ROOT / "include", BUNDLE / "source/include")
    (BUNDLE / "peers").mkdir()
    for script in (ROOT / "bench/peers").glob("*.py"):
        shutil.copy(script, BUNDLE / "peers")
    shutil.copy(Path(__file__).with_name("check.py"), BUNDLE)
    shutil.copy(ROOT / "LICENSE", BUNDLE)


def add_data() -> None:
    """The test images, and the first of the training images."""
    data = shutil.copytree(FASHION_MNIST, BUNDLE / "data")
    for name, header, size in ("images-idx3", 16, 28 * 28), ("labels-idx1", 8, 1):
        file = data / f"train-{name}-ubyte.gz"
        with gzip.open(file) as whole:
            start = bytearray(whole.read(header + TRAINING_IMAGES * size))
        struct.pack_into(">I", start, 4, TRAINING_IMAGES)
        file.write_bytes(gzip.compress(start, compresslevel=1, mtime=0))


def main() -> None:
    plug_in = BUILD / "lib/libweft_cuda.so"
    if not plug_in.exists():
        raise SystemExit("gpu-bundle: no CUDA plug-in was built; install CUDA 13 and cuDNN")
    shutil.rmtree(BUNDLE, ignore_errors=True)
    BUNDLE.mkdir()
    add_binary(plug_in, BUNDLE / "lib" / plug_in.name)
    for name in PROGRAMS:
        add_binary(BUILD / "bin" / name, BUNDLE / "bin" / name)
    add_sources()
    add_data()

    size = sum(file.stat().st_size for file in BUNDLE.rglob("*") if file.is_file())
    if size > MOST_BYTES:
        raise SystemExit(f"gpu-bundle: {BUNDLE} has {size} bytes, and may have {MOST_BYTES}")
    print(
        f"{BUNDLE} has {size / 1e6:.1f} MB. Copy it to a machine with a GPU, and run its check.py."
    )


if __name__ == "__main__":
    main()
