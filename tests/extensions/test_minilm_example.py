"""The example of a whole encoder, on a tiny random checkpoint, against NumPy in float64."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import dev, host
from layers import formula, gelu
from safetensors.numpy import save_file

WIDTH, HIDDEN, HEADS, LAYERS = 144, 272, 4, 2
CONFIG = {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "layer_norm_eps": 1e-12}
PARTS = {
    **{f"attention.self.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")},
    "attention.output.dense": (WIDTH, WIDTH),
    "attention.output.LayerNorm": (WIDTH,),
    "intermediate.dense": (HIDDEN, WIDTH),
    "output.dense": (WIDTH, HIDDEN),
    "output.LayerNorm": (WIDTH,),
}


def random_weights(rng):
    shapes = {f"encoder.layer.{i}.{name}": PARTS[name] for i in range(LAYERS) for name in PARTS}
    shapes["embeddings.LayerNorm"] = (WIDTH,)
    weights = {
        f"embeddings.{table}_embeddings.weight": rng.normal(size=(50, WIDTH))
        for table in ("word", "position", "token_type")
    }
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.08, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.08, shape[0])
    return {name: values.astype(np.float16) for name, values in weights.items()}


def embed(weights, ids):
    """One sentence, with no padding."""
    weights = {name: values.astype(np.float64) for name, values in weights.items()}

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        gamma, beta = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return formula("layernorm", x, gamma, beta, 1e-12).astype(np.float64)

    rows = {"word": ids, "position": slice(len(ids)), "token_type": 0}
    x = sum(weights[f"embeddings.{table}_embeddings.weight"][rows[table]] for table in rows)
    x = norm(x, "embeddings")
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        q, k, v = (
            dense(x, f"{layer}.attention.self.{name}").reshape(len(x), HEADS, -1)
            for name in ("query", "key", "value")
        )
        shares = np.exp(np.einsum("ihd,jhd->hij", q, k) / np.sqrt(WIDTH / HEADS))
        mixed = np.einsum("hij,jhd->ihd", shares / shares.sum(-1, keepdims=True), v)
        x = x + dense(mixed.reshape(x.shape), f"{layer}.attention.output.dense")
        x = norm(x, f"{layer}.attention.output")
        hidden = gelu(dense(x, f"{layer}.intermediate.dense"), "none")
        x = norm(x + dense(hidden, f"{layer}.output.dense"), f"{layer}.output")
    return x.mean(0) / np.linalg.norm(x.mean(0))


@pytest.mark.devices("cpu", "cuda")
def test_a_cut_down_model_gives_the_embeddings_of_the_whole(device, tmp_path, monkeypatch, capsys):
    example = runpy.run_path(f"{Path(__file__).parents[2]}/examples/minilm.py")
    rng, small = np.random.default_rng(0), tmp_path / "small"
    weights = random_weights(rng)
    save_file(weights, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    ids, mask = rng.integers(50, size=(3, 9)), np.arange(9) < [[9], [4], [1]]
    wanted = np.float32([embed(weights, row[kept]) for row, kept in zip(ids, mask, strict=True)])

    new_ids = host(example["cut_down"](tmp_path, small, dev(ids)))
    reference = {"ids": new_ids, "mask": mask, "float32": wanted, "bfloat16": wanted}
    save_file(reference, small / "reference.safetensors")
    monkeypatch.setattr(sys, "argv", ["minilm.py", "--load", str(small)])
    example["main"]()
    single, half, fp8 = np.loadtxt(capsys.readouterr().out.splitlines()[2:5], usecols=2)
    assert single < 2e-6
    assert 1e-3 < half < 1e-2  # 8 bits of precision
    assert 1e-2 < fp8 < 1e-1  # 4 bits
