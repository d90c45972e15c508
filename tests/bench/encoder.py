#!/usr/bin/env python3
"""Times MiniLM beside its peers on the same steps and threads, and checks that they agree.

    encoder.py cpu  TRACEDBG RUNS    against ONNX Runtime, in f32 and int8
    encoder.py cuda TRACEDBG RUNS    against sentence-transformers in f16; also compares the
                                     three models' scores on the CPU and the GPU

Both need numpy and sentence-transformers, and `cpu` needs onnxruntime. It exits with 1 if any
vectors or scores disagree. Speed is only printed.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download, snapshot_download
from tokenizers import Tokenizer

LIMIT, WIDTH, LAYERS = 256, 384, 6
LEAST_COSINE = {"f32": 0.9999, "f16": 0.99, "int8": 0.99}
# How far a probability may move between devices, when both encode in f32 and when one does not.
MOST_DRIFT = {"f32": 0.01, "fastest": 0.1}


def tracedbg(*arguments):
    command = [options.tracedbg, *map(str, arguments), "--encoder", options.encoder, "--cache-size", "0"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return [json.loads(line) for line in output.splitlines()]


def sample_steps():
    """Distinct, since tracedbg would encode a repeat once, and cut as its pipeline cuts them."""
    texts = {step["text"] for run in tracedbg("convert", options.runs) for step in run["steps"]}
    texts = {text if len(text) <= 8000 else text[:5000] + "\n" + text[-3000:] for text in texts}
    texts = sorted(text for text in texts if text.strip())
    random.Random(0).shuffle(texts)
    return texts[: options.steps]


def both_ends(ids):
    half = LIMIT // 2
    return ids if len(ids) <= LIMIT else ids[:half] + ids[-half:]


def padded(sequences):
    ids = np.zeros((len(sequences), max(map(len, sequences))), np.int64)
    mask = np.zeros_like(ids)
    for row, sequence in enumerate(sequences):
        ids[row, : len(sequence)], mask[row, : len(sequence)] = sequence, 1
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def by_length(sequences, batch, embed):
    order = np.argsort([len(sequence) for sequence in sequences])
    vectors = np.zeros((len(sequences), WIDTH), np.float32)
    for start in range(0, len(order), batch):
        rows = order[start : start + batch]
        vectors[rows] = embed(padded([sequences[row] for row in rows]))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def tokenise(texts):
    return [both_ends(encoding.ids) for encoding in tokenizer.encode_batch_fast(texts)]


def sentence_transformer(device):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(options.encoder, device=device)


def reference(texts):
    """sentence-transformers in f32. It would drop a long text's end, so those go in as tokens."""
    import torch

    model = sentence_transformer(options.device)

    @torch.no_grad()
    def embed(inputs):
        tensors = {name: torch.from_numpy(array).to(options.device) for name, array in inputs.items()}
        return model(tensors)["sentence_embedding"].cpu().numpy()

    sequences = tokenise(texts)
    is_long = np.array([len(sequence) == LIMIT for sequence in sequences])
    vectors = np.zeros((len(texts), WIDTH), np.float32)
    vectors[~is_long] = model.encode([text for text, long in zip(texts, is_long) if not long])
    vectors[is_long] = by_length([s for s in sequences if len(s) == LIMIT], 16, embed)
    return vectors


def onnx_peers():
    import onnxruntime

    def peer(file, batch):
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", file), settings)
        embed = lambda inputs: np.einsum("btw,bt->bw", session.run(None, inputs)[0], inputs["attention_mask"].astype(np.float32))
        return lambda texts: by_length(tokenise(texts), batch, embed)

    files = {"f32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}
    return {f"ONNX Runtime {name}": {batch: peer(file, batch) for batch in (1, 4, 16)} for name, file in files.items()}


def torch_peers():
    model = sentence_transformer("cuda").half()
    peer = lambda batch: lambda texts: model.encode(texts, batch_size=batch)
    return {"sentence-transformers f16": {batch: peer(batch) for batch in (128, 512, 2048)}}


def timed(encode, texts):
    start = time.perf_counter()
    vectors = encode(texts)
    return time.perf_counter() - start, vectors


def compare_speed(texts, folder):
    run = {"format": "tracedbg/1", "steps": [{"agent": "a", "text": text, "parents": []} for text in texts]}
    (folder / "steps.json").write_text(json.dumps(run))
    warm_up, measured = texts[: len(texts) // 10], texts[len(texts) // 10 :]

    def ours(precision):
        flags = ["--device", options.device, "--precision", precision, "--vectors", folder / "vectors"]
        [result] = tracedbg("models", "time", folder / "steps.json", *flags)
        assert result["device"] == options.device and result["threads"] == threads, result
        vectors = np.fromfile(folder / "vectors", "<f4").reshape(-1, WIDTH)[len(warm_up) :]
        return f"tracedbg {result['arithmetic']}", result["seconds"], vectors

    peers = {}
    for name, by_batch in (onnx_peers() if options.device == "cpu" else torch_peers()).items():
        best = min(by_batch, key=lambda batch: min(timed(by_batch[batch], warm_up)[0] for _ in range(2)))
        peers[f"{name}, batches of {best}"] = by_batch[best]
    seconds, vectors = {}, {}
    for _ in range(options.rounds):
        results = [ours("fastest"), ours("f32")] + [(name, *timed(peer, measured)) for name, peer in peers.items()]
        for name, taken, found in results:
            seconds.setdefault(name, []).append(taken)
            vectors[name] = found[: options.checked].astype(np.float32)

    lengths = np.array([len(sequence) for sequence in tokenise(measured)])
    operations = LAYERS * (24 * WIDTH**2 * lengths.sum() + 4 * WIDTH * (lengths**2).sum())
    print(f"{len(measured)} steps, {lengths.sum()} tokens, {threads} threads, median of {options.rounds}")
    expected, agrees = reference(measured[: options.checked]), True
    for name, taken in seconds.items():
        rate, cosines = lengths.sum() / np.array(taken), (vectors[name] * expected).sum(1)
        line = f"{name:48} {np.median(rate):10,.0f} tokens/s ({rate.min():,.0f} to {rate.max():,.0f})"
        line += f"  {operations / statistics.median(taken) / 1e12:.3f} Top/s"
        # That peer reads a long step's start alone, so its vectors are others.
        if not name.startswith("sentence"):
            line += f"  cosine mean {cosines.mean():.6f}, least {cosines.min():.6f}"
        print(line, flush=True)
        if name.startswith("tracedbg"):
            agrees &= cosines.mean() >= LEAST_COSINE[name.split()[1]]
    return agrees


def compare_scores(folder):
    runs = tracedbg("convert", options.runs)[:300]
    (folder / "runs.jsonl").write_text("".join(json.dumps(run) + "\n" for run in runs))

    def scores(device, precision):
        lines = tracedbg("analyze", "--json", folder / "runs.jsonl", "--device", device, "--precision", precision)
        assert {line["device"] for line in lines} == {device}, lines[0]["warnings"]
        agents = [agent for line in lines for agent in sorted(line["agents"], key=lambda agent: agent["name"])]
        steps = [step for line in lines for step in line["steps"]]
        return {key: np.array([row[key] for row in rows]) for key, rows in [("risk", steps), ("blame", steps), ("fault", agents)]}

    expected, agrees = scores("cpu", "f32"), True
    for precision, most in MOST_DRIFT.items():
        for key, found in scores("cuda", precision).items():
            drift = np.abs(found - expected[key])
            print(f"{key:5} on cuda, {precision:7} against cpu f32: mean {drift.mean():.6f}, 99% within {np.quantile(drift, 0.99):.6f}, most {drift.max():.6f}")
            agrees &= np.quantile(drift, 0.99) <= most
    return agrees


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("device", choices=["cpu", "cuda"])
parser.add_argument("tracedbg")
parser.add_argument("runs")
parser.add_argument("--encoder", help="the whole all-MiniLM-L6-v2 repository, as the peers need it [default: download it]")
parser.add_argument("--steps", type=int, help="[default: 600 on a CPU, 20,000 on a GPU]")
parser.add_argument("--checked", type=int, default=500, help="steps compared with the reference")
parser.add_argument("--rounds", type=int, default=3)
options = parser.parse_args()
options.steps = options.steps or {"cpu": 600, "cuda": 20_000}[options.device]
options.encoder = options.encoder or snapshot_download(
    "sentence-transformers/all-MiniLM-L6-v2", allow_patterns=["*.json", "model.safetensors"]
)
threads = int(os.environ.setdefault("RAYON_NUM_THREADS", str(len(os.sched_getaffinity(0)))))
tokenizer = Tokenizer.from_file(f"{options.encoder}/tokenizer.json")
tokenizer.no_padding()
tokenizer.no_truncation()
with tempfile.TemporaryDirectory() as scratch:
    agrees = compare_speed(sample_steps(), Path(scratch))
    if options.device == "cuda":
        agrees &= compare_scores(Path(scratch))
print("they agree" if agrees else "THEY DISAGREE")
sys.exit(not agrees)
