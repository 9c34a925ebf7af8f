"""Run one clinic's FedProx round on a small BERT that triages referral letters."""

import sys

import torch
from stopwatch import Stopwatch
from transformers import BertConfig, BertForSequenceClassification

FIXED = "fixed" in sys.argv[1:]
WARMUP, STEPS, BATCH, LENGTH, CLASSES, MU = 2, 22, 96, 128, 8, 0.01


class Client:
    def __init__(self, model):
        self.model = model
        self.weights = list(model.parameters())
        self.server = [weight.detach().clone() for weight in self.weights]
        self.optimizer = torch.optim.AdamW(self.weights, lr=1e-4, fused=True)

    def proximal(self):
        return sum((w - s).pow(2).sum() for w, s in zip(self.weights, self.server, strict=True))

    def train(self, tokens, labels):
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = self.model(input_ids=tokens, labels=labels).loss
        if FIXED:
            loss.backward()
            with torch.no_grad():
                drift = torch._foreach_sub(self.weights, self.server)
                torch._foreach_add_([w.grad for w in self.weights], drift, alpha=MU)
        else:
            (loss + MU / 2 * self.proximal()).backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.detach()


def main():
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=8192,
        hidden_size=512,
        num_hidden_layers=4,
        num_attention_heads=8,
        intermediate_size=2048,
        num_labels=CLASSES,
    )
    client = Client(BertForSequenceClassification(config).cuda().train())
    letters = torch.randint(1, config.vocab_size, (8, BATCH, LENGTH), device="cuda")
    labels = torch.randint(CLASSES, (8, BATCH), device="cuda")

    watch = Stopwatch(torch.cuda.synchronize)
    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            watch.start()
        loss = client.train(letters[step % 8], labels[step % 8])
    watch.stop(STEPS)
    print(f"loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
