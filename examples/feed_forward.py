"""Run the feed-forward blocks of a pretrained transformer in bfloat16 and in FP8.

    python examples/feed_forward.py                      # needs huggingface_hub and safetensors
    python examples/feed_forward.py --save blocks.npz    # also keep what was extracted
    python examples/feed_forward.py --load blocks.npz    # for a machine with no network

A block is layernorm(x + gelu(x @ w1.T + b1) @ w2.T + b2), and x is what the model feeds it for a
short text. The errors are relative, in the Frobenius norm, against PyTorch in float64 with the
tanh form of GELU. Without PyTorch, NumPy computes the same reference.
"""

import argparse
import importlib.util
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gpkit_xp as xp
from gpkit_xp import extensions as ext

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, EPS = 6, 12, 1e-12
TEXT = """The river rose all night, and by morning the lower road was under water. People from the
village carried their books and chairs up the hill to the old school, where a teacher had already
made tea. Nobody was hurt. When the rain stopped, engineers came to measure the bridge, and found
that it had moved by less than the width of a finger. The market opened again on the third day."""


class Block(NamedTuple):
    """One block's input and parameters, as any library's arrays."""

    x: Any
    w1: Any
    b1: Any
    w2: Any
    b2: Any
    gamma: Any
    beta: Any


def normalize(x: Any, gamma: Any, beta: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + EPS) * gamma + beta


def in_numpy(block: Block) -> Any:
    x, w1, b1, w2, b2, gamma, beta = (array.astype(np.float64) for array in block)
    h = x @ w1.T + b1
    h = 0.5 * h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3)))
    return normalize(x + h @ w2.T + b2, gamma, beta)


def extract() -> list[Block]:
    """Download the model, and run it on the host to find each block's input."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    words = Path(hf_hub_download(MODEL, "vocab.txt")).read_text(encoding="utf-8").split("\n")
    # Every word of the text is a whole token.
    tokens = [
        words.index(word) for word in ("[CLS]", *re.findall(r"\w+|\S", TEXT.lower()), "[SEP]")
    ]

    def pair(name: str) -> tuple[Any, Any]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def dense(x: Any, name: str) -> Any:
        weight, bias = pair(name)
        return x @ weight.T + bias

    x = (
        weights["embeddings.word_embeddings.weight"][tokens]
        + weights["embeddings.position_embeddings.weight"][: len(tokens)]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    x = normalize(x, *pair("embeddings.LayerNorm"))
    blocks = []
    for layer in (f"encoder.layer.{index}" for index in range(LAYERS)):
        q, k, v = (
            dense(x, f"{layer}.attention.self.{name}").reshape(len(x), HEADS, -1).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        scores = q @ k.mT / np.sqrt(q.shape[-1])
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        mixed = (shares / shares.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)
        x = x + dense(mixed, f"{layer}.attention.output.dense")
        x = normalize(x, *pair(f"{layer}.attention.output.LayerNorm"))
        parts = ("intermediate.dense", "output.dense", "output.LayerNorm")
        arrays = [x, *(array for part in parts for array in pair(f"{layer}.{part}"))]
        blocks.append(Block(*(array.astype(np.float16) for array in arrays)))
        x = in_numpy(blocks[-1])
    return blocks


def in_torch(block: Block, dtype: str) -> Any:
    import torch
    from torch.nn import functional

    x, w1, b1, w2, b2, gamma, beta = (
        torch.tensor(array, dtype=getattr(torch, dtype)) for array in block
    )
    h = functional.gelu(functional.linear(x, w1, b1), approximate="tanh")
    y = functional.layer_norm(x + functional.linear(h, w2, b2), gamma.shape, gamma, beta, EPS)
    return y.double().numpy()


def in_bfloat16(block: Block) -> Any:
    h = ext.linear_bias_gelu(block.x, block.w1, block.b1)
    y = h @ block.w2.T
    ext.bias_add_inplace(y, block.b2)
    return ext.layernorm(block.x + y, block.gamma, block.beta, eps=EPS)


def linear_fp8(x: Any, weight: Any, bias: Any) -> Any:
    values, scales = ext.quantize_fp8(x, block=(1, 128))
    # A server would quantize each weight once, or load it from an FP8 checkpoint.
    weight_values, weight_scales = ext.quantize_fp8(weight, block=(128, 128))
    return ext.matmul_fp8(values, weight_values.T, scales, weight_scales.T) + bias


def in_fp8(block: Block) -> Any:
    h = ext.gelu(linear_fp8(block.x, block.w1, block.b1))
    y = linear_fp8(h, block.w2, block.b2)
    return ext.layernorm(block.x + y, block.gamma, block.beta, eps=EPS)


def errors(block: Block, with_torch: bool) -> list[float]:
    """Return our errors in bfloat16 and FP8, then PyTorch's own in bfloat16."""
    ours = Block(*(xp.astype(xp.asarray(array), ext.bfloat16) for array in block))
    results = [ext.to_numpy(run(ours)).astype(np.float64) for run in (in_bfloat16, in_fp8)]
    if with_torch:
        results.append(in_torch(block, "bfloat16"))
    exact = in_torch(block, "float64") if with_torch else in_numpy(block)
    return [float(np.linalg.norm(result - exact) / np.linalg.norm(exact)) for result in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--load", type=Path, help="read the blocks from this .npz file")
    parser.add_argument("--save", type=Path, help="write the blocks to this .npz file")
    options = parser.parse_args()
    if options.load:
        with np.load(options.load) as file:
            stacks = [file[name] for name in Block._fields]
        blocks = [Block(*arrays) for arrays in zip(*stacks, strict=True)]
    else:
        blocks = extract()
    if options.save:
        stacks = [np.stack(arrays) for arrays in zip(*blocks, strict=True)]
        np.savez(options.save, **dict(zip(Block._fields, stacks, strict=True)))

    with_torch = importlib.util.find_spec("torch") is not None
    device = xp.__array_namespace_info__().default_device()
    print(f"{len(blocks[0].x)} tokens on {device}; FP8 tensor cores: {ext.is_fp8_available()}")
    print(f"relative error against {'PyTorch' if with_torch else 'NumPy'} in float64")
    print("block  bfloat16       FP8" + "  PyTorch's bfloat16" * with_torch)
    for index, block in enumerate(blocks):
        print(f"{index:5}" + "".join(f"{error:10.2e}" for error in errors(block, with_torch)))


if __name__ == "__main__":
    main()
