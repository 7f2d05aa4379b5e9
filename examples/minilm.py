"""Run all-MiniLM-L6-v2 from its safetensors file, in float32, bfloat16 and FP8.

    python examples/minilm.py               # needs torch and transformers, for the reference
    python examples/minilm.py --save small  # cut the model down to these sentences, and run that
    python examples/minilm.py --load small  # run it with no network and no PyTorch

It takes token ids to sentence embeddings, and compares those with PyTorch's in float32. The model
that --save writes has only the rows of the embedding tables that it uses, and float16 weights.
"""

import argparse
import json
import math
from pathlib import Path
from typing import Any, TypeAlias

import gpkit_xp as xp
from gpkit_xp import extensions as ext

Array: TypeAlias = Any

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "The river rose all night, and by morning the lower road was under water.",
    "Flooding closed the street beside the stream.",
    "People carried their books and chairs up the hill, where a teacher had already made tea.",
    "Nobody was hurt.",
    "Engineers found that the bridge had moved by less than the width of a finger.",
    "The market opened again on the third day.",
    "Eigenvalues of a Hermitian matrix are real.",
    "How long should I boil an egg?",
]
WORDS, POSITIONS = (f"embeddings.{table}_embeddings.weight" for table in ("word", "position"))


class Encoder:
    """BERT's encoder, with its matrices and activations in `dtype`. Sums are float32."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Array], dtype: Any) -> None:
        self.config, self.dtype = config, dtype
        self.weights = {
            name: self.prepare(weight)
            if name.startswith("encoder.") and weight.ndim == 2
            else xp.astype(weight, xp.float32, copy=False)
            for name, weight in weights.items()
        }

    def prepare(self, matrix: Array) -> Any:
        return xp.astype(matrix, self.dtype, copy=False)

    def parameters(self, name: str) -> tuple[Any, Array]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def dense(self, x: Array, name: str) -> Array:
        weight, bias = self.parameters(name)
        return ext.matmul(x, weight.T, out_dtype=xp.float32) + bias

    def norm(self, x: Array, name: str) -> Array:
        eps = self.config["layer_norm_eps"]
        return ext.layernorm(xp.astype(x, self.dtype), *self.parameters(f"{name}.LayerNorm"), eps)

    def attention(self, x: Array, mask: Array, layer: str) -> Array:
        def heads(name: str) -> Array:
            projected = xp.astype(self.dense(x, f"{layer}.attention.self.{name}"), self.dtype)
            split = xp.reshape(projected, (*mask.shape, self.config["num_attention_heads"], -1))
            return xp.moveaxis(split, 2, 1)

        query, key, value = heads("query"), heads("key"), heads("value")
        scores = ext.matmul(query, key.mT, out_dtype=xp.float32) / math.sqrt(key.shape[-1])
        shares = ext.softmax(xp.where(mask[:, None, None, :], scores, -xp.inf))
        mixed = xp.reshape(xp.moveaxis(xp.astype(shares, self.dtype) @ value, 1, 2), x.shape)
        return self.dense(mixed, f"{layer}.attention.output.dense")

    def feed_forward(self, x: Array, layer: str) -> Array:
        weight, bias = self.parameters(f"{layer}.intermediate.dense")
        hidden = ext.linear_bias_gelu(x, weight, xp.astype(bias, self.dtype), approximate="none")
        return self.dense(hidden, f"{layer}.output.dense")

    def __call__(self, ids: Array, mask: Array) -> Array:
        """Return the last state of each token. `mask` is False for the padding."""
        words = xp.take(self.weights[WORDS], xp.reshape(ids, (-1,)), axis=0)
        x = xp.reshape(words, (*ids.shape, -1)) + self.weights[POSITIONS][: ids.shape[1], :]
        x = self.norm(
            x + self.weights["embeddings.token_type_embeddings.weight"][0, :], "embeddings"
        )
        for index in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            x = self.norm(x + self.attention(x, mask, layer), f"{layer}.attention.output")
            x = self.norm(x + self.feed_forward(x, layer), f"{layer}.output")
        return x


class Fp8Encoder(Encoder):
    """The same, with both operands of every dense layer in blockwise FP8."""

    def prepare(self, matrix: Array) -> Any:
        return ext.quantize_fp8(matrix, block=(128, 128))

    def dense_fp8(self, values: Array, scales: Array, name: str) -> Array:
        (weight, weight_scales), bias = self.parameters(name)
        sums = ext.matmul_fp8(values, weight.T, scales, weight_scales.T, out_dtype=xp.float32)
        return sums + bias

    def dense(self, x: Array, name: str) -> Array:
        return self.dense_fp8(*ext.quantize_fp8(x, block=(1, 128)), name)

    def feed_forward(self, x: Array, layer: str) -> Array:
        values, scales = ext.quantize_fp8(x, block=(1, 128))
        (weight, weight_scales), bias = self.parameters(f"{layer}.intermediate.dense")
        hidden = ext.linear_bias_gelu_fp8(
            values, weight, bias, scales, weight_scales, approximate="none", out_dtype=values.dtype
        )
        return self.dense_fp8(*hidden, f"{layer}.output.dense")


def pool(states: Array, mask: Array) -> Array:
    """Return the embedding of each sentence: the mean of its tokens, scaled to length 1."""
    total = xp.sum(xp.where(mask[..., None], xp.astype(states, xp.float32), 0.0), axis=1)
    return total / xp.linalg.vector_norm(total, axis=1, keepdims=True)


def read_model(folder: Path) -> tuple[dict[str, Any], dict[str, Array]]:
    config = json.loads((folder / "config.json").read_text())
    return config, ext.load_safetensors(folder / "model.safetensors")


def download() -> tuple[Path, Array, Array]:
    """Return the model's folder, and the token ids and the mask of the sentences."""
    from huggingface_hub import hf_hub_download
    from transformers import AutoTokenizer

    hf_hub_download(MODEL, "config.json")
    folder = Path(hf_hub_download(MODEL, "model.safetensors")).parent
    tokens = AutoTokenizer.from_pretrained(MODEL)(SENTENCES, padding=True)
    return folder, xp.asarray(tokens["input_ids"]), xp.asarray(tokens["attention_mask"]) != 0


def cut_down(source: Path, target: Path, ids: Array) -> Array:
    """Write as much of a model as `ids` need, and return those tokens' ids in it."""
    config, weights = read_model(source)
    used, new_ids = xp.unique_inverse(ids)
    weights[WORDS] = xp.take(weights[WORDS], used, axis=0)
    weights[POSITIONS] = weights[POSITIONS][: ids.shape[1], :]
    config |= {"vocab_size": used.size, "max_position_embeddings": ids.shape[1]}
    kept = {
        name: xp.astype(weight, ext.float16)
        for name, weight in weights.items()
        if not name.startswith(("pooler.", "embeddings.position_ids"))
    }
    target.mkdir(parents=True, exist_ok=True)
    (target / "config.json").write_text(json.dumps(config))
    ext.save_safetensors(kept, target / "model.safetensors", metadata={"format": "pt"})
    return new_ids


def in_torch(folder: Path, ids: Array, mask: Array, dtype: str) -> Array:
    """Return the embeddings that PyTorch computes on the CPU."""
    import torch
    from transformers import BertModel, logging

    logging.set_verbosity_error()  # it would list the weights of the pooler, which is not used
    model = BertModel.from_pretrained(folder, dtype=getattr(torch, dtype), add_pooling_layer=False)
    ids, mask = (torch.from_numpy(ext.to_numpy(x)) for x in (ids, mask))
    with torch.no_grad():
        states = model(input_ids=ids, attention_mask=mask).last_hidden_state.float()
    return xp.asarray(torch.nn.functional.normalize((states * mask[..., None]).sum(1)).numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--save", type=Path, help="write a small model and references here")
    choice.add_argument("--load", type=Path, help="run what --save wrote here")
    options = parser.parse_args()
    if folder := options.load:
        reference = ext.load_safetensors(folder / "reference.safetensors")
    else:
        folder, ids, mask = download()
        if options.save:
            ids = cut_down(folder, options.save, ids)
            folder = options.save
        reference = {dtype: in_torch(folder, ids, mask, dtype) for dtype in ("float32", "bfloat16")}
        reference |= {"ids": ids, "mask": mask}
        if options.save:
            ext.save_safetensors(reference, folder / "reference.safetensors")

    config, weights = read_model(folder)
    ids, mask, wanted = reference["ids"], reference["mask"], reference["float32"]
    results = {
        "float32": pool(Encoder(config, weights, xp.float32)(ids, mask), mask),
        "bfloat16": pool(Encoder(config, weights, ext.bfloat16)(ids, mask), mask),
        "FP8": pool(Fp8Encoder(config, weights, ext.bfloat16)(ids, mask), mask),
        "PyTorch's bfloat16": reference["bfloat16"],
    }
    print(f"{ids.shape[0]} sentences on {ids.device}; FP8 tensor cores: {ext.is_fp8_available()}")
    print(f"{'error against PyTorch in float32':32}{'largest':>10}{'relative':>10}")
    for name, embeddings in results.items():
        largest = xp.max(xp.abs(embeddings - wanted))
        relative = xp.linalg.vector_norm(embeddings - wanted) / xp.linalg.vector_norm(wanted)
        print(f"{name:32}{float(largest):10.2e}{float(relative):10.2e}")


if __name__ == "__main__":
    main()
