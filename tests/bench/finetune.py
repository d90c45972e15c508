#!/usr/bin/env python3
"""Fine-tunes MiniLM's top two layers: finetune.py ENCODER OUT < RUNS

RUNS is the output of `tracedbg convert`. Each model step is trained to tell whether its agent is at
fault, and how. OUT then serves as `tracedbg train --encoder`. Needs torch and transformers, and
for a whole corpus a GPU.
"""

import json
import sys

import torch
from transformers import AutoModel, AutoTokenizer

TYPES = [f"FM-{group}.{n}" for group, count in [(1, 5), (2, 6), (3, 3)] for n in range(1, count + 1)]
EPOCHS, BATCH, HALF = 2, 128, 128
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def examples(run):
    faults = run.get("labels", {}).get("faults", [])
    for step in run["steps"]:
        types = {fault.get("type") for fault in faults if fault["agent"] == step["agent"]}
        if faults and step.get("kind", "message") in ("message", "tool_call"):
            text = step["text"]
            yield text if len(text) < 4000 else text[:2000] + "\n" + text[-2000:], [bool(types)] + [t in types for t in TYPES]


torch.manual_seed(0)
source, out = sys.argv[1:]
texts, targets = zip(*(example for line in sys.stdin for example in examples(json.loads(line))))
tokenizer, model = AutoTokenizer.from_pretrained(source), AutoModel.from_pretrained(source).float().to(DEVICE)
sequences = [ids if len(ids) <= 2 * HALF else ids[:HALF] + ids[-HALF:] for ids in tokenizer(list(texts), verbose=False)["input_ids"]]
tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids in sequences], batch_first=True).to(DEVICE)
targets, head = torch.tensor(targets).float().to(DEVICE), torch.nn.Linear(384, 1 + len(TYPES)).to(DEVICE)

top = model.requires_grad_(False).train().encoder.layer[-2:].requires_grad_(True)
optimiser = torch.optim.AdamW([{"params": top.parameters()}, {"params": head.parameters()}])
updates = EPOCHS * -(-len(texts) // BATCH)
schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [2e-4, 3e-3], total_steps=updates, pct_start=0.1)
for epoch in range(EPOCHS):
    losses = []
    for rows in torch.randperm(len(texts)).to(DEVICE).split(BATCH):
        mask = tokens[rows] != 0
        with torch.autocast("cuda", torch.bfloat16, enabled=DEVICE == "cuda"):
            pooled = (model(tokens[rows], mask).last_hidden_state * mask[..., None]).sum(1)
        logits = head(torch.nn.functional.normalize(pooled.float()) * 384**0.5)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.detach())
    print(f"epoch {epoch}: {len(texts)} steps, loss {torch.stack(losses).mean():.4f}")
model.save_pretrained(out)
